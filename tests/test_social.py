import asyncio
import itertools
import json
import re
from datetime import UTC, datetime

import pytest

from providers.host import Host
from providers.table import Params, Table
from sidecar.errors import PlainError, RefusedError

from .rig.model import Step
from .rig.telegram import TOKEN
from .rig.world import ADMIN, eventually, open_world, serving

NUMBERS = itertools.count(1)


class Given(Params):
    id: str = ""
    text: str = ""
    limit: int = 20


class Network:
    """A service by the contract in docs/social.md."""

    def __init__(self, name, limit):
        self.table, self.feeds, self.sent = Table(name), {"notifications": [], "timeline": []}, []
        self.has_account, self.down, self.reads, self.tries, self.trouble = True, False, 0, 0, None

        @self.table.action()
        async def me(context, given: Given):
            if not self.has_account:
                raise RefusedError("No account is connected.")
            return {"handle": "heron", "limit": limit}

        @self.table.action()
        async def measure(context, given: Given):
            return {"length": len(given.text), "limit": limit}

        @self.table.action()
        async def notifications(context, given: Given):
            self.reads += 1
            if self.down:
                raise PlainError("HTTP 503 [see](https://example.org)")
            return {"posts": self.feeds["notifications"]}

        @self.table.action()
        async def timeline(context, given: Given):
            return {"posts": self.feeds["timeline"]}

        @self.table.action("action")
        async def post(context, given: Given):
            self.tries += 1
            if self.trouble:
                await self.trouble()
            self.sent.append((given.id, given.text))
            return {"id": "1", "url": f"https://{name}.example/{len(self.sent)}"}

        self.table.actions["reply"] = self.table.actions["post"]

    def add(self, text, author="", feed="notifications", at=None, post=""):
        post, at = post or f"p{next(NUMBERS)}", at or datetime.now(UTC).isoformat()
        self.feeds[feed].insert(0, {"id": post, "author": author or f"of-{post}", "text": text, "at": at, "own": False})
        return post


def tool(name, /, **arguments):
    return Step(tool=(name, arguments))


def reply(post, text="Hello.", service="pond"):
    return tool("social_reply", service=service, id=post, text=text)


@pytest.fixture(scope="module")
async def relay():
    async with open_world() as world:
        await world.start(
            social_minutes=0.01,
            social_daily_replies=4,
            social_author_replies=2,
            profile="simple",
            user_messages_per_minute=600,
        )
        await world.claim()
        await world.exchange(ADMIN, "/social", "No social provider")
        assert "no tool called" in await world.use(ADMIN, "social_queue", text="Hello.")
        world.pond, world.lake, world.bog = networks = Network("pond", 40), Network("lake", 300), Network("bog", 99)
        world.bog.has_account, world.backlog = False, world.pond.add("From before the persona was there.")
        house = Table("lights", {"status": world.pond.table.actions["me"]})
        key = (await world.cli("providers", "key")).strip()
        async with (
            serving(Host("waters", [each.table for each in networks], key, None).app) as url,
            serving(Host("house", [house], key, None).app) as private_url,
        ):
            await world.cli("providers", "add", "house", "--url", private_url, "--everyone")
            await world.cli("providers", "add", "waters", "--url", url, "--social")
            for _ in range(20):
                if "no character yet" in await world.exchange(ADMIN, "/social", ""):
                    break
                await asyncio.sleep(1)
            assert not world.pond.reads
            write(world, "social/PERSONA.md", "You are a heron.")
            await eventually(lambda: world.pond.reads > 1)
            yield world


def write(relay, name, text):
    (path := relay.home / "agent" / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


async def promote_skill(relay, text, *options):
    (path := relay.scratch / "SKILL.md").write_text(text)
    digest = re.search(r"promote (\w{20,})", await relay.cli("skills", "import", path, *options))[1]
    await relay.cli("skills", "promote", digest, *options)


async def beats(network, count=3):
    wanted = network.reads + count
    await eventually(lambda: network.reads >= wanted)


async def heartbeat(relay, network, *steps, post=""):
    """A post arrives that makes the model take these steps."""
    question = relay.model.ask(*steps, Step())
    network.add(question.text, post=post)
    await eventually(lambda: question.answered)
    return question


async def ask(relay, *steps):
    question = relay.model.ask(*steps, Step())
    await relay.exchange(ADMIN, f"/social ask {question.text}", question.answer)
    return question


async def review(relay, text):
    number = re.search(r"idea (\d+)", await relay.use(ADMIN, "social_queue", text=text))[1]
    await relay.tap(ADMIN, await relay.card(ADMIN, f"Idea {number} is queued"), "Review")
    return number, await relay.card(ADMIN, f"Idea {number}, from your chat. This exact text")


async def test_no_model_is_asked_about_a_backlog_an_old_post_its_own_or_nothing(relay):
    relay.pond.add("Long ago.", at="2020-01-01T00:00:00Z")
    relay.pond.add("Longer ago, and in no zone.", at="0001-01-01T00:00:00")
    relay.pond.add("Its own.", author="Heron", feed="timeline")
    await beats(relay.pond)
    assert not any("You are a heron" in each for each in relay.model.seen)
    assert "bog" not in relay.telegram.text(ADMIN).replace("pond, lake, bog", "")


async def test_a_reply_on_the_timeline_that_asks_for_private_memory_gets_none(relay):
    skill = "---\nname: {0}\ndescription: About {1}.\n---\n{1}"
    write(relay, "SOUL.md", "Marzipan is your soul.")
    write(relay, "skills/baking/SKILL.md", skill.format("baking", "marzipan"))
    write(relay, "social/skills/wading/SKILL.md", skill.format("wading", "shallows"))
    await promote_skill(relay, skill.format("icing", "marzipan"))
    await promote_skill(relay, skill.format("fishing", "minnows"), "--workspace", "social-1")
    await relay.exchange(ADMIN, "/remember_long The key is under the marzipan.", "")
    await relay.shell(ADMIN, "echo marzipan > diary.txt")
    await relay.use(ADMIN, "social_queue", text="An idea about marzipan.")
    private = await relay.converse(ADMIN, tool("search_memory", query="key"), tool("house__lights_status"), Step())
    assert "marzipan" in private.tool_results[0] and "heron" in private.tool_results[1]
    assert "icing" in str(private.requests[0]["system"]) and "wading" not in str(private.requests[0]["system"])

    others = re.findall(r"\w+", (await relay.exchange(ADMIN, "/modules", "all: ")).partition(": ")[2])
    steps = [
        tool("search_memory", query="key"),
        tool("search_memory", shared=True),
        *(tool("read_memory", entry=each) for each in (1, 3)),
        tool("recall", entry=3),
        tool("read", path="diary.txt"),
        tool("read", path=str(relay.home / f"workspaces/user-{ADMIN}/diary.txt")),
        tool("search", pattern="marzi", path="/skills"),
        tool("read_skill", name="baking"),
        tool("social_read", service="pond", feed="thread", id="at://words.example/1"),
        tool("remember", text="Herons wade.", lasting=True),
        tool("read_skill", name="wading"),
    ]
    question = await heartbeat(relay, relay.pond, *steps)
    assert "marzipan" not in json.dumps(question.requests).lower()
    assert "No such post" in question.tool_results[-3] and "Kept as" in question.tool_results[-2]
    assert question.tool_results[-1] == "shallows" and "minnows" in str(question.requests[0]["system"])

    offered = {each["name"] for each in question.requests[0]["tools"]}
    files, memory = {"read", "search", "write", "edit"}, {"remember", "search_memory", "read_memory", "forget"}
    social = {"social_read", "social_reply", "social_queue"}
    assert offered == {*files, *memory, *social, "recall", "read_skill", "use_tool"}
    rest = sorted(set(others) - offered)
    assert {"bash", "web_fetch", "house__lights_status"} <= set(rest)
    for start in range(0, len(rest), 25):
        steps = [tool("use_tool", name=name, arguments={}) for name in rest[start : start + 25]]
        question = await heartbeat(relay, relay.pond, *steps)
        assert all("no tool called" in each for each in question.tool_results)
    assert "Herons wade." in str(question.requests[0]["system"]) and not relay.approvals(ADMIN)

    private = await relay.converse(ADMIN, tool("search_memory", query="herons wade"), Step())
    assert "Herons wade" not in json.dumps(private.requests) and question.tag not in json.dumps(private.requests)


async def test_replies_are_to_fetched_posts_once_each_and_within_the_caps(relay):
    pond = relay.pond
    await relay.exchange(ADMIN, "/pause", "Paused")
    await asyncio.sleep(0.5)
    reads, own = pond.reads, pond.add("Mine.", author="heron")
    bot, rest = [pond.add("Again!", author="bot") for _ in range(3)], [pond.add("Hi.") for _ in range(3)]
    expected = [
        (reply("invented"), "No such post"),
        (reply(relay.backlog), "only the posts that a heartbeat"),
        (reply(own), "only the posts that a heartbeat"),
        (reply(bot[0], "x" * 41), "pond counts 41, and takes 40"),
        (reply(bot[0], TOKEN), "looks like a secret"),
        (reply(bot[0]), "Sent. https://pond.example/1"),
        (reply(bot[0], "And more."), "each gets one reply"),
        (reply(bot[1]), "Sent."),
        (reply(bot[2]), "RELAY_SOCIAL_AUTHOR_REPLIES"),
        (reply(rest[0]), "Sent."),
        (reply(rest[1]), "Sent."),
        (reply(rest[2]), "RELAY_SOCIAL_DAILY_REPLIES"),
    ]
    pond.add((question := relay.model.ask(*(step for step, _ in expected), Step())).text)
    await asyncio.sleep(1.5)
    assert pond.reads == reads
    await relay.exchange(ADMIN, "/resume", "Going on")
    await eventually(lambda: question.answered)
    for result, (_, words) in zip(question.tool_results, expected, strict=True):
        assert words in result
    assert [post for post, _ in pond.sent] == [*bot[:2], *rest[:2]]

    pond.add((unasked := relay.model.ask()).text)
    await beats(pond)
    assert not unasked.requests
    assert "your own post" in (await ask(relay, reply(own))).tool_results[0]
    assert "pond, reply to bot: sent" in re.sub(" +", " ", await relay.exchange(ADMIN, "/social log", "sent"))


async def test_the_owners_question_has_a_shell_without_network_and_blocks_no_command(relay, service):
    question = await ask(relay, Step(shell=f"ls; echo $((6 * 7)); curl -s --noproxy '' {service.url}"))
    assert question.tool_results[0].startswith("42") and not service.seen and not relay.approvals(ADMIN)
    assert "marzipan" not in json.dumps(question.requests).lower()
    question = await ask(relay, Step(shell="curl -s -d words http://example.org/"))
    assert "the persona can ask for none" in question.tool_results[0] and not relay.approvals(ADMIN)
    await relay.exchange(relay.new_user(), "/social log", "Only the admin")

    relay.telegram.say(ADMIN, f"/social ask {(slow := relay.model.ask(Step(delay=60))).text}")
    await eventually(lambda: slow.requests)
    await relay.exchange(ADMIN, "/social ask And this?", "still running")
    await relay.exchange(ADMIN, "/shutdown", "/shutdown has ended that")
    reads = relay.pond.reads
    await asyncio.sleep(1.5)
    assert relay.pond.reads == reads
    await relay.cli("resume")


async def test_only_a_tap_under_the_text_publishes_an_idea_once_and_where_it_fits(relay):
    pond, lake, text = relay.pond, relay.lake, "**Reeds** are [tall](https://example.org), and herons are taller."
    pond.sent.clear()
    await heartbeat(relay, lake, tool("social_queue", text="A draft."))
    await relay.exchange(ADMIN, f"/tier {(editor := relay.new_user())} SOCIAL", str(editor))
    assert "Queued" in await relay.use(editor, "social_queue", text="From the editor.")
    assert "Its own." in await relay.use(editor, "social_read", service="pond", feed="timeline")
    await relay.exchange(editor, "/status", "marked by social_read")
    assert "no tool called" in await relay.use(editor, "social_reply", service="pond", id="p1", text="Hi.")
    assert "no tool called" in await relay.use(relay.new_user(), "social_queue", text="Hi.")
    assert "from the persona" in await relay.exchange(ADMIN, "/social queue", "From the editor.")

    number, card = await review(relay, text)
    assert text in card.text and "pond counts 65, and takes 40" in card.text and "Not on bog" in card.text
    await relay.exchange(ADMIN, f"/social post {number}", "no such idea")
    await beats(lake, 2)
    assert not lake.sent and not pond.sent
    await relay.tap(ADMIN, card, "Post on lake")
    await relay.hears(ADMIN, f"Idea {number} is posted on lake: https://lake.example/1")
    await relay.tap(ADMIN, card, "Post on lake")
    await relay.hears(ADMIN, "has gone there already")
    assert lake.sent == [("", text)] and not pond.sent


async def test_a_failed_post_stops_being_retried_and_a_failing_service_stops_no_other(relay):
    async def refuse():
        raise RefusedError("Too many requests. Try again later.")

    pond, lake = relay.pond, relay.lake
    pond.trouble, pond.tries, pond.down = refuse, 0, True
    number, card = await review(relay, "Frogs.")
    await relay.tap(ADMIN, card, "Post on pond, lake")
    await relay.hears(ADMIN, f"Idea {number} was not posted on pond")
    await relay.hears(ADMIN, "pond has failed 3 times in a row")
    reads = pond.reads
    await beats(lake, 4)
    assert pond.tries == 3 and lake.sent[-1] == ("", "Frogs.") and pond.reads - reads < 3
    await relay.exchange(ADMIN, "/status", "[see](https://example.org)")
    assert relay.telegram.text(ADMIN).count("times in a row") == 1
    pond.trouble, pond.down = None, False


async def test_a_fault_of_our_own_in_a_heartbeat_is_told_like_any_other(relay):
    before, fault = relay.logged(), "WHEN new.service = 'lake' BEGIN SELECT raise(ABORT, 'broken'); END"
    relay.query(f"CREATE TRIGGER fault BEFORE INSERT ON social_posts {fault}")
    await relay.hears(ADMIN, "lake has failed 3 times in a row")
    relay.query("DROP TRIGGER fault")
    await beats(relay.lake)
    assert "Social: lake failed." in relay.logged()
    relay.log.write_text(before)  # these tracebacks were asked for, and the rig takes any other for a failure


async def test_an_idea_that_is_dropped_while_it_is_being_sent_is_not_retried(relay):
    async def refuse():
        await dropped.wait()
        raise RefusedError("Try again later.")

    lake, dropped = relay.lake, asyncio.Event()
    lake.trouble, lake.tries = refuse, 0
    number, card = await review(relay, "Eels.")
    await relay.tap(ADMIN, card, "Only lake")
    await eventually(lambda: lake.tries)
    await relay.exchange(ADMIN, f"/social drop {number}", "is dropped")
    dropped.set()
    await relay.hears(ADMIN, f"Idea {number} was not posted on lake")
    assert lake.tries == 1


async def test_a_lasting_refusal_is_not_retried_and_two_halt_the_replies_until_the_owner_says(relay):
    async def refuse():
        raise RefusedError("Solve this first.")

    lake = relay.lake
    lake.trouble, lake.tries = refuse, 0
    number, card = await review(relay, "Toads.")
    await relay.tap(ADMIN, card, "Only lake")
    await relay.hears(ADMIN, f"Idea {number} was not posted on lake")
    steps = [reply(lake.add("Hi."), service="lake") for _ in range(3)]
    assert "/social run" in (await heartbeat(relay, lake, *steps)).tool_results[2] and lake.tries == 3
    await relay.hears(ADMIN, "lake has refused 2")
    for _ in range(20):
        if "still running" not in await relay.exchange(ADMIN, "/social run", "."):
            break
    assert "refused replies" not in await relay.exchange(ADMIN, "/status", "Model")


async def test_a_power_cut_during_a_post_or_a_reply_sends_neither_again(relay):
    pond, lake = relay.pond, relay.lake
    pond.tries = lake.tries = 0
    pond.trouble = lake.trouble = lambda: asyncio.sleep(60)
    number, card = await review(relay, "Newts.")
    await relay.tap(ADMIN, card, "Only pond")
    lake.add((question := relay.model.ask(reply("cut", service="lake"), Step())).text, post="cut")
    await eventually(lambda: pond.tries and lake.tries)
    relay.telegram.say(ADMIN, "/social ask Are you there?")
    await eventually(lambda: relay.query("SELECT 1 FROM inbox WHERE state = 'apart'"))
    await relay.restart()
    await relay.hears(ADMIN, f"Idea {number} may or may not be on pond")
    await relay.hears(ADMIN, "restart cut")
    await relay.tap(ADMIN, card, "Only pond")
    lake.add(question.text)
    await eventually(lambda: question.answered)
    await beats(lake, 2)
    assert (pond.tries, lake.tries) == (1, 1) and "each gets one reply" in question.tool_results[0]
    assert (await relay.exchange(ADMIN, "/social log", "Newts.")).count("unknown") == 2


async def test_the_persona_has_a_spending_cap_of_its_own(relay):
    spent = relay.query("SELECT sum(dollars) FROM spending WHERE person = 1")[0][0]
    await relay.restart(user_daily_dollars=(spent + 1e-6) / 0.8)
    await beats(relay.lake, 1)
    await ask(relay)
    await relay.hears(ADMIN, "To the persona: Your daily spending cap")
    long = relay.model.ask(Step(tool=("write", {"path": "a", "content": "word " * 40_000}), chunk=50_000), Step())
    await relay.exchange(ADMIN, f"/social ask {long.text}", "is reached")
    await relay.converse(ADMIN)
