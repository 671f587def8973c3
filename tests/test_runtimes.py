"""The real Claude Code, Codex and Hermes, against a scripted model."""

import json
import shutil
from pathlib import Path

import pytest

from .rig.coder import SENT, open_coding_world
from .rig.model import API_KEY, Step
from .rig.openai import KEY
from .rig.world import ADMIN, eventually

pytestmark = pytest.mark.timeout(400)
NAMES = ["claude", "codex", "hermes"]


@pytest.fixture(scope="module")
async def relay():
    async with open_coding_world() as world:
        yield world


async def user_of(relay, name):
    await relay.exchange(user := relay.new_user(), f"/runtime {name}", f"with {name}")
    return user


@pytest.mark.parametrize("name", NAMES)
async def test_a_runtime_works_in_the_sandbox_asks_by_our_cards_stops_and_resumes(relay, name):
    user = await user_of(relay, name)
    (skill := relay.home / "agent/skills/knots").mkdir(parents=True, exist_ok=True)
    (skill / "SKILL.md").write_text("---\nname: knots\ndescription: Tying a bowline.\n---\nRabbit, tree, hole.")
    await relay.exchange(user, "/remember My parrot is green.", "Kept")

    command = "echo $((6*7)) > made; cat made $MEMORY_FILE /skills/knots/SKILL.md; env"
    first = await relay.converse(
        user, Step("Looking.", shell=command), Step("Slowly it comes. " * 12, chunk=9, chunk_delay=0.25)
    )
    assert all(words in first.tool_results[0] for words in ("42", "parrot is green", "Rabbit"))
    assert API_KEY not in first.tool_results[0] and KEY not in first.tool_results[0]
    assert all(words in json.dumps(first.requests[0]) for words in ("parrot is green", "Tying a bowline"))
    shown = [each.text for each in relay.telegram.ever_shown if each.chat == user]
    assert "Looking." in shown and any("Slowly" in each and first.answer not in each for each in shown)
    await relay.exchange(user, "/status", "unmarked")
    await relay.exchange(user, "/undo", "Removed: made")
    assert relay.query(f"SELECT count(*) FROM spending WHERE person = {user} AND fresh = {SENT} AND dollars") == [(2,)]

    told = await relay.send(user, forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "x"})
    assert "put the workspace back" in json.dumps(told.requests[0])
    result, (card,) = await relay.attempt(user, Step(tool=("remember", {"text": "Cats are green."})), "Approve")
    assert "Kept as" in result and "Cats are green" in card and "a forwarded message" in card

    relay.ask(user, Step(shell="sleep 985"), Step())
    await eventually(lambda: relay.running("sleep", "985"))
    await relay.exchange(user, "/stop", "Stopped")
    await eventually(lambda: not relay.running("sleep", "985"))

    await relay.restart()
    assert "Rabbit" in json.dumps((await relay.converse(user)).requests[0])
    assert "afresh" not in relay.telegram.text(user)

    await relay.exchange(user, "/stop", "Nothing is running")
    shutil.rmtree(relay.home / f"workspaces/user-{user}/.runtimes")
    again = json.dumps((await relay.converse(user)).requests[0])
    await relay.converse(user)
    assert relay.telegram.text(user).count("starts afresh") == 1 and first.answer in again and "Rabbit" not in again


@pytest.mark.parametrize("model", ["groq/llama", "openai/gpt-5.5"])
async def test_hermes_speaks_the_other_two_formats(relay, model):
    await relay.exchange(user := await user_of(relay, "hermes"), f"/model {model}", "now uses")
    assert "42" in await relay.shell(user, "echo $((6*7))")
    assert relay.query(f"SELECT count(*) FROM spending WHERE person = {user} AND what = '{model}'") == [(2,)]


async def test_codex_works_in_the_background_reads_by_default_and_shows_its_diff(relay):
    user = relay.new_user()
    await relay.shell(user, "mkdir -p 'my app' && printf 'one\\ntwo\\n' > 'my app/a.txt'")
    edit = "sed -i s/two/2/ a.txt; echo new > b.txt; ln -s /etc c"
    looking, writing = (relay.model.ask(Step(shell=edit), Step(delay=3)) for _ in range(2))
    await relay.exchange(user, f"/codex —cwd “my app” {looking.text}", "running")
    await eventually(lambda: looking.tool_results, 60)
    assert await relay.shell(user, "touch other; ls 'my app'") == "a.txt"
    assert "Read-only file system" in (await relay.answered(user, looking))[0]
    await relay.exchange(user, "/codex --model gpt-9 --write hello", "not on offer")
    await relay.exchange(user, "/codex --cwd ../etc hello", "in your workspace")
    report = await relay.exchange(user, f"/codex --write --cwd 'my app' {writing.text}", writing.answer)
    assert (
        "3 files, +2 −1" in report
        and "Changed my app/c: now a link to /etc" in report
        and "--- a/my app/a.txt\n+++ b/my app/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2" in report
    )
    await eventually(lambda: not list((relay.home / f"workspaces/user-{user}/.runtimes").iterdir()))


async def test_a_runtime_needs_a_tier_with_a_shell_and_holds_nothing_after_its_turn(relay):
    user = await user_of(relay, "codex")
    ((conversation,),) = relay.query(f"SELECT max(id) FROM conversations WHERE chat = {user}")
    url, call = f"http://127.0.0.1:8792/relay/{conversation}", {"id": 1, "method": "tools/list"}
    ask = f"curl -s {url}/mcp -d '{json.dumps(call)}'"
    listed = await relay.shell(user, f'{ask} | grep -o \'"name": "[a-z_]*\'')
    assert "remember" in listed and "bash" not in listed
    assert "only for the built-in loop" in await relay.use(user, "bash", command="true")
    assert "No runtime's turn" in await relay.shell(relay.new_user(), ask)
    await relay.exchange(user, "/runtime builtin", "with builtin")
    assert "No runtime's turn" in await relay.shell(user, ask)

    await relay.exchange(user, "/runtime codex", "with codex")
    await relay.exchange(ADMIN, f"/tier {user} READ_ONLY", f"{user}")
    assert "exec_command" not in json.dumps((await relay.converse(user)).requests[0])
    await relay.exchange(user, "/codex hello", "needs the tier WRITE_LOCAL")


async def test_clear_erases_what_the_runtime_stored(relay):
    user = await user_of(relay, "codex")
    question, state = await relay.converse(user), relay.home / f"workspaces/user-{user}/.runtimes"
    assert any(question.tag.encode() in each.read_bytes() for each in state.rglob("*.jsonl"))
    await relay.exchange(ADMIN, f"/tier {user} READ_ONLY", f"{user}")
    await relay.exchange(user, "/clear", "is erased")
    assert not list(state.iterdir())


async def test_any_acp_agent_is_a_runtime_and_one_that_misbehaves_costs_one_clear_error(relay, service):
    mine = {
        "command": [
            "python3",
            "-c",
            Path(__file__).with_name("rig").joinpath("acp_agent.py").read_text(),
            "{model_url}",
        ],
        "env": {"M": "{model}"},
    }
    runtimes = {
        "mine": mine | {"formats": ["responses"], "model": "openai/gpt-5.5"},
        "absent": {"command": ["nope"], "formats": ["messages"]},
    }
    await relay.restart(runtimes=json.dumps(runtimes), user_daily_dollars=0.05, profile="simple")
    await relay.exchange(await user_of(relay, "absent"), "hello", "Cannot start nope")
    await relay.cli(
        "vault",
        "add",
        "example.org",
        "--upstream",
        service.url,
        "--share",
        user := await user_of(relay, "mine"),
        stdin="a-secret",
    )
    await relay.exchange(user, "fetch", "at your service")
    assert relay.query("SELECT marks FROM memories WHERE text = 'a page says'") == [('["example.org"]',)]
    for words, expected in {
        "crash": "out of cheese",
        "flood": "over 1,000,000 characters",
        "browse": "Tools that the provider runs",
        "dearer": "may call only openai/gpt-5.5",
        "swarm": "spending cap of $0.05 is reached",
    }.items():
        await relay.exchange(user, words, expected)
        await relay.exchange(user, "hello", "at your service")
    ((spent,),) = relay.query(f"SELECT sum(dollars) FROM spending WHERE person = {user}")
    assert 0.05 <= spent < 0.07
