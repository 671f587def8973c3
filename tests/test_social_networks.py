"""The persona, through the built-in sidecar."""

import json
import re

import pytest

from .rig.model import Step
from .rig.networks import Networks
from .rig.world import ADMIN

LINKS = {"x": "https://x.com/persona/", "bluesky": "https://bsky.app/profile/", "moltbook": "https://www.moltbook.com/"}
VERIFY = ("POST", "/api/v1/verify")


@pytest.fixture(scope="module")
async def networks(online, internet):
    networks = Networks(internet)
    for name in LINKS:
        getattr(networks, name).add("From before.", notify=True)
        await networks.connect(online, name)
    (folder := online.home / "agent/social").mkdir()
    (folder / "PERSONA.md").write_text("You are a heron.")
    for _ in range(60):
        if "Nothing is new on x, bluesky, moltbook." in await online.exchange(ADMIN, "/social run", ""):
            break
    assert not online.model.calls["turn"]
    return networks


async def heartbeat(online, question, *steps):
    question.steps = (*(Step(tool=each) for each in steps), Step())
    await online.exchange(ADMIN, "/social run", question.answer)
    return question.tool_results


async def promote(online, name, text):
    number = re.search(r"idea (\d+)", await online.use(ADMIN, "social_queue", text=text))[1]
    await online.exchange(ADMIN, f"/social promote {number}", "exact text")
    await online.tap(ADMIN, await online.card(ADMIN, f"Idea {number}, from your chat. This exact"), f"Only {name}")
    return number


def solving(monkeypatch, online, networks, words):
    """Moltbook sets riddles, and the utility model says these words to them. Returns the calls that it gets."""
    calls, usual = [], online.model._side_reply

    def side_reply(body, asked):
        if "tW]eNn-Tyy" not in json.dumps(body):
            return usual(body, asked)
        calls.append(body)
        return {"type": "text", "text": words}

    monkeypatch.setattr(online.model, "_side_reply", side_reply)
    monkeypatch.setattr(networks.moltbook, "challenges", True)
    networks.moltbook.requests.clear()
    return calls


@pytest.mark.parametrize("name", LINKS)
async def test_the_persona_answers_and_posts_on_each_network(online, networks, name):
    service, question = getattr(networks, name), online.model.ask()
    mention = service.add(question.text, notify=True)
    read = "social_read", {"service": name, "feed": "thread", "id": mention}
    reply = "social_reply", {"service": name, "id": mention, "text": "Wading."}
    assert question.tag in (await heartbeat(online, question, read, reply))[0]
    await online.exchange(ADMIN, "/social run", "Nothing is new")

    number = await promote(online, name, "Reeds: https://example.org/reeds")
    await online.hears(ADMIN, f"Idea {number} is posted on {name}: {LINKS[name]}")
    published = [(each.text, each.parent) for each in service.published]
    assert published == [("Wading.", mention), ("Reeds: https://example.org/reeds", "")] and not service.faults


async def test_a_riddle_is_answered_by_one_call_at_the_personas_expense(online, networks, monkeypatch):
    calls = solving(monkeypatch, online, networks, "20 - 5 is **15**.")
    before = len(online.query(spending := "SELECT 1 FROM spending WHERE person = 1"))
    await online.hears(ADMIN, f"Idea {await promote(online, 'moltbook', 'Frogs.')} is posted on moltbook")
    assert len(calls) == networks.moltbook.requests.count(VERIFY) == len(online.query(spending)) - before == 1
    assert "Frogs" not in json.dumps(calls)


async def test_a_missed_riddle_gets_no_second_try_and_two_halt_the_replies(online, networks, monkeypatch):
    calls, moltbook = solving(monkeypatch, online, networks, "25"), networks.moltbook
    question, before = online.model.ask(), len(moltbook.published)
    mentions = [moltbook.add(question.text, author=each, notify=True) for each in ("ann", "bo", "cy")]
    replies = [("social_reply", {"service": "moltbook", "id": each, "text": "Hello."}) for each in mentions]
    results = await heartbeat(online, question, *replies)
    assert all("keeps it hidden" in each for each in results[:2]) and "/social run" in results[2]
    await online.hears(ADMIN, "moltbook has refused 2")
    await online.hears(ADMIN, f"Idea {await promote(online, 'moltbook', 'Toads.')} was not posted on moltbook")
    assert len(calls) == moltbook.requests.count(VERIFY) == len(moltbook.published) - before == 3
