"""One relay with a model of each format, and one with only a local model."""

import itertools
import json

import pytest

from .rig.model import Step
from .rig.openai import KEY, OpenAI
from .rig.world import ADMIN, open_world, serving

CONFIG = """
fallback_models = ["spare"]
[models]
gpt = { model = "openai/gpt-5.5", effort = "low" }
mini = { model = "openai/gpt-5.4-nano" }
gemini = { model = "google/gemini-3.5-flash" }
mistral = { model = "mistral/mistral-small-2603" }
flaky = { model = "mine/flaky" }
spare = { model = "mine/spare", price = [0.01, 0.01], extra = { temperature = 0.5 } }
dear = { model = "mine/dear", price = [2000, 1000] }
"""


@pytest.fixture(scope="module")
async def relay():
    async with open_world() as world:
        world.openai = OpenAI(world.model.questions)
        async with serving(world.openai.app) as url:
            for name in ("openai", "google", "mistral"):
                await world.cli("vault", "add", name, "--upstream", url, stdin=KEY)
            await world.cli("vault", "add", "mine", "--upstream", f"{url}/my/v1", stdin=KEY)
            (world.home / "config.toml").write_text(CONFIG)
            await world.start(user_messages_per_minute=600, daily_dollars=10)
            await world.claim()
            yield world
            assert not world.openai.refused and not world.model.refused
            assert KEY.encode() not in world.stored()


async def on(relay, name, user=None):
    await relay.exchange(user := user or relay.new_user(), f"/model {name}", "now uses")
    return user


async def test_one_conversation_with_tools_goes_through_every_format(relay):
    user, answers = relay.new_user(), []
    for name in ("gpt", "gemini", "claude-sonnet-5-6", "mistral", "mini", "gemini", "gpt"):
        await on(relay, name, user)
        question = await relay.converse(user, Step(shell=f"echo {name}"), Step(shell="echo é"), Step())
        assert question.tool_results == [name, "é"]
        assert all(answer in json.dumps(question.requests[0]) for answer in answers)
        assert "made_by" not in json.dumps(question.requests)
        answers.append(question.answer)
        if name.startswith("claude"):
            assert "thinking" not in json.dumps(question.requests[0]["messages"])
    thoughts = [item for item in question.requests[-1]["input"] if item["type"] == "reasoning"]
    assert len(thoughts) == 5, "its own three from before the switches, and two new ones"
    assert "stands in" not in relay.telegram.text(user)
    assert {"/v1/responses", "/v1beta/openai/chat/completions"} <= {path for path, _ in relay.openai.seen}


async def test_gemini_gets_its_own_thought_signature_back(relay):
    question = await relay.converse(await on(relay, "gemini"), Step(shell="true"), Step())
    [call] = question.requests[1]["messages"][-2]["tool_calls"]
    assert len(call["extra_content"]["google"]["thought_signature"]) == 32 and call["id"] == "functions.bash:0"


@pytest.mark.parametrize("name", ["claude-sonnet-5-6", "gpt", "gemini"])
async def test_each_request_starts_with_all_of_the_one_before(relay, name):
    user = await on(relay, name)
    sent = [each for _ in range(2) for each in (await relay.converse(user, Step(shell="true"), Step())).requests]
    for before, after in itertools.pairwise(sent):
        assert json.dumps(after).startswith(json.dumps(before).removesuffix('], "stream": true}'))


@pytest.mark.parametrize("name", ["gpt", "gemini"])
async def test_a_broken_stream_is_tried_again_and_a_call_that_was_cut_off_never_runs(relay, name):
    user = await on(relay, name)
    assert (await relay.converse(user, Step(shell="echo ran >> log; cat log", breaks=1), Step())).tool_results == [
        "ran"
    ]
    relay.ask(user, Step(shell="touch cut", stop_reason="max_tokens"))
    await relay.hears(user, "RELAY_MAX_REPLY_TOKENS")
    assert await relay.shell(user, "ls") == "log"


async def test_the_menu_shows_prices_and_switches_by_button(relay):
    user = relay.new_user()
    relay.telegram.say(user, "/model")
    menu = await relay.card(user, "claude-haiku-4-5: $1 in, $5 out, reads 200k")
    await relay.tap(user, menu, "spare")
    await relay.hears(user, "now uses spare")
    assert (await relay.converse(user)).requests[0]["temperature"] == 0.5
    assert (await relay.converse(relay.new_user())).requests[0]["model"] == "claude-sonnet-5-6"


async def test_only_the_admin_goes_beyond_the_menu(relay):
    await relay.exchange(relay.new_user(), "/model openai/o1-pro", "not on offer")
    await relay.exchange(ADMIN, "/model cerebras", "cerebras/gpt-oss-120b: $")
    await relay.exchange(ADMIN, "/model codex/gpt-5.5", "serves only its own runtime")
    await relay.exchange(ADMIN, "/model http://127.0.0.1:1/x", "PROVIDER/MODEL")
    await on(relay, "mine/some/other", ADMIN)
    assert (await relay.converse(ADMIN)).requests[0]["model"] == "some/other"


async def test_the_next_model_stands_in_and_the_user_is_told_once(relay):
    relay.openai.down = {"flaky"}
    user = await on(relay, "flaky")
    question = await relay.converse(user, Step(shell="true"), Step())
    assert [each["model"] for each in question.requests] == ["spare", "spare"]
    assert relay.telegram.text(user).count("spare stands in") == 1
    assert sum(body["model"] == "flaky" for _, body in relay.openai.seen) == 2, "one retry, and then it rests"


async def test_a_provider_with_no_key_or_no_entry_is_named_with_the_fix(relay):
    relay.openai.down = {"spare"}
    for name, fix in (("groq", "relayctl vault add groq"), ("localhost", "vault add localhost --upstream BASE_URL")):
        await on(relay, f"{name}/x", ADMIN)
        await relay.exchange(ADMIN, "hi", fix)
    relay.openai.down = set()
    await relay.converse(await on(relay, "spare", ADMIN))


async def test_a_model_without_vision_gets_the_utility_models_description(relay):
    user, question = await on(relay, "mistral"), relay.model.ask()
    photo = [relay.telegram.attach(b"\xff\xd8\xff\xe0" + bytes(40), width=90, height=90)]
    await relay.exchange(user, None, question.answer, photo=photo, caption=question.text)
    assert '"image"' in relay.model.seen[-1] and "[it shows] ok" in json.dumps(question.requests[0])
    assert "base64" not in json.dumps(question.requests[0])


async def test_a_cap_warns_once_then_refuses_and_is_no_outage(relay):
    user = await on(relay, "dear")  # $2.10 a call, against $5 a day
    for _ in range(3):
        await relay.converse(user)
    assert relay.telegram.text(user).count("Your daily spending cap of $5.00 is near") == 1
    calls = len(relay.openai.seen), relay.model.calls["side"]
    for _ in range(4):
        await relay.exchange(user, relay.model.ask().text, "is reached. It renews at midnight UTC")
    assert (len(relay.openai.seen), relay.model.calls["side"]) == calls
    assert "RELAY_USER_DAILY_DOLLARS" in relay.telegram.text(user) and not relay.cards(ADMIN)
    shown = await relay.exchange(user, "/usage", "Last turn: $2.10, 1,000 tokens in (400 cached), 100 out")
    assert "Today: $6.30" in shown and "$0.00 left" in shown and "Everyone" not in shown
    assert f"{user}: $6.30" in await relay.cli("usage", "--by", "user")
    assert "mine/dear: $6.30, 3,000 tokens in" in await relay.cli("usage", "--by", "model", "--days", 2, "--user", user)

    await relay.converse(other := await on(relay, "dear"))
    await relay.hears(ADMIN, "daily spending cap of $10.00 is near")
    await relay.converse(other)
    await relay.restart()
    await relay.exchange(ADMIN, relay.model.ask().text, "RELAY_DAILY_DOLLARS")
    await relay.exchange(ADMIN, "/usage", "of $10.00")
    assert relay.telegram.text(ADMIN).count("is near") == 1
    await relay.exchange(other, "/status", "Model: dear")


async def test_it_all_works_on_a_local_model_alone(world):
    del world.env["ANTHROPIC_API_KEY"]
    world.env["RELAY_MODEL"] = "local/qwen3:8b"
    assert "relayctl vault add local" in await world.cli("run", fails=True)
    server = OpenAI(world.model.questions)
    async with serving(server.app) as url:
        await world.cli("vault", "add", "local", "--upstream", f"{url}/keyless/v1")
        await world.start()
        await world.claim()
        user = world.new_user()
        assert await world.shell(user, "echo local") == "local"
        world.ask(user, verdict="block")
        await world.hears(user, "Screening blocked")
        server.no_schemas = {"qwen3:8b"}
        await world.converse(user)
        assert "ok    model: local/qwen3:8b" in await world.cli("doctor")
        await world.exchange(user, "/usage", "Today: $0.00")
    assert not world.model.seen and not server.refused and "ERROR" not in world.logged()
