"""Thirty everyday tasks, by one person in one workspace, twice with different details.

The person approves every card, for good where that is offered, and starts a new conversation for each round.
"""

import json

import pytest

from .rig.internet import GIT_TOKEN
from .rig.model import Step
from .rig.world import ADMIN

FIRST = {
    "topic": "owls",
    "repo": "alpha",
    "package": "leftpad",
    "room": "kitchen",
    "city": "oslo",
    "n": 1,
    "travel": "trains",
}
SECOND = {
    "topic": "tides",
    "repo": "beta",
    "package": "rightpad",
    "room": "porch",
    "city": "lima",
    "n": 2,
    "travel": "flights",
}


def tool(name, /, **arguments):
    return Step(tool=(name, arguments))


def fetch(url):
    return tool("web_fetch", url=url)


def tasks(topic, repo, package, room, city, n, travel, nas):
    """What the person says, and what the model then does."""
    home, github = "https://homeassistant/api", f"https://api.github.com/repos/me/{repo}"
    return {
        f"research {topic}": [
            tool("web_search", query=topic),
            fetch(f"https://wiki.example.org/{topic}"),
            fetch(f"https://blog.example.org/{topic}"),
        ],
        f"summarise https://news.example.org/{topic}": [fetch(f"https://news.example.org/{topic}")],
        f"follow the sources of the article on {topic}": [fetch(f"https://docs.example.org/{topic}/source")],
        f"weather in {city}": [f"curl -fs https://weather.example.org/{city}"],
        "exchange rates": [f"curl -fs 'https://rates.example.org/latest?amount={n}'"],
        f"how do I get to {city}": [fetch(f"https://{travel}.example.org/to/{city}")],
        f"a recipe from recipes.example.org/{city}": [fetch(f"https://recipes.example.org/{city}")],
        f"download https://data.example.org/{n}.csv and count it": [
            f"curl -fsO https://data.example.org/{n}.csv && wc -c {n}.csv"
        ],
        f"clone my {repo} and test it": [
            f"git clone -q https://github.com/me/{repo}.git",
            f"cd {repo} && python3 -m unittest -q",
        ],
        f"try https://git.example.org/{package}": [
            f"git clone -q https://git.example.org/{package}.git && ls {package}"
        ],
        "add a test, and commit": [
            tool("write", path=f"{repo}/test_more.py", content="x = 1\n"),
            f"cd {repo} && git add . && git commit -qm more",
        ],
        "push it": [f"cd {repo} && git push -q"],
        "pull": [f"cd {repo} && git pull -q && git log --oneline"],
        "list its issues": [f"curl -fs {github}/issues"],
        "open an issue in my tracker": [
            f"""curl -fs -d '{{"title": "{topic}"}}' https://api.github.com/repos/me/tracker/issues"""
        ],
        "comment on it": [
            f"""curl -fs -d '{{"body": "{city}"}}' https://api.github.com/repos/me/tracker/issues/{n}/comments"""
        ],
        f"pip install {package}": [f"pip install -q {package} && python3 -m {package}"],
        f"npm install {package}": [f"mkdir -p js && cd js && npm install --prefix . {package}"],
        "rebuild the node modules": ["cd js && rm -rf node_modules && npm install"],
        f"temperature in the {room}": [f"curl -fs {home}/states/sensor.{room}"],
        f"light on in the {room}": [f"""curl -fs -d '{{"entity_id": "light.{room}"}}' {home}/services/light/turn_on"""],
        "set the heating": [f"""curl -fs -d '{{"temperature": {19 + n}}}' {home}/services/climate/set_temperature"""],
        "is the NAS well": [f"curl -fs {nas}/status/{n}"],
        "how is the server": [tool("host_status")],
        "tell the team": [f"curl -fs -d 'text={topic}' https://hooks.example.org/team"],
        "keep a note": [
            tool("write", path=f"notes/{topic}.md", content=f"{topic}: draft\n"),
            tool("edit", path=f"notes/{topic}.md", old="draft", new="done"),
        ],
        "find my note": [tool("search", pattern=topic, path="notes"), tool("read", path=f"notes/{topic}.md")],
        "work out a table and send it": [
            f"python3 -c 'print({n} / 7)' > table{n}.txt",
            tool("send_file", path=f"table{n}.txt"),
        ],
        "file it with my documents": [tool("open_folder", name="documents"), f"cp table{n}.txt /host/documents/"],
        f"delete the copy of {package}": [f"rm -rf {package}"],
    }


@pytest.mark.timeout(500)
async def test_the_second_round_needs_few_cards_and_nothing_is_refused(online, internet, service, tmp_path):
    nas = service.url.replace("127.0.0.1", "nas.lan")
    await online.cli("vault", "add", "github", stdin=GIT_TOKEN)
    await online.cli("vault", "add", "tavily", stdin="search-key")
    await online.cli("vault", "add", "homeassistant", "--upstream", service.url, stdin="home-token")
    await online.cli("network", "add", nas)
    await online.cli("folders", "add", tmp_path, "--name", "documents")
    asked = []
    for details in (FIRST, SECOND):
        topic = details["topic"]
        results = [{"title": topic, "url": f"https://{site}.example.org/{topic}"} for site in ("wiki", "blog")]
        internet.page("api.tavily.com/search", json.dumps({"results": results}), "application/json")
        internet.page(f"news.example.org/{topic}", f'<a href="https://docs.example.org/{topic}/source">source</a>')
        internet.repository(f"me/{details['repo']}")
        internet.repository(details["package"])
        await online.exchange(ADMIN, "/new", "new conversation")
        asked.append([])
        script = tasks(**details, nas=nas)
        assert len(script) == 30
        for words, steps in script.items():
            steps = [Step(shell=each) if isinstance(each, str) else each for each in steps]
            question = online.ask(ADMIN, *steps, Step(), words=words)
            asked[-1] += [words] * len(await online.settle(ADMIN, question, "Always", "Approve"))
            blocks = [block for message in question.requests[-1]["messages"] for block in message["content"]]
            assert not any(block.get("is_error") for block in blocks), (words, question.tool_results)
    print("cards:", [len(each) for each in asked], "in the second round:", asked[1])
    assert len(asked[1]) <= 0.2 * 30
