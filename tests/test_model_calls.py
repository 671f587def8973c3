"""The facade against a vault in this process: side work, charges, opaque blocks, prices and settings."""

import asyncio
import contextlib
import json
from types import SimpleNamespace

import aiohttp
import pytest
import time_machine
from aiohttp import web

from relay.commands import Request
from relay.identity import Chat, Person, Turn
from relay.model import catalogue, ledger
from relay.model.budget import CapError
from relay.model.formats.chat import ChatReply
from relay.model.models import Models
from relay.model.reply import Tokens
from relay.settings import Settings
from relay.state.database import Database
from sidecar import http
from sidecar.errors import PlainError, RefusedError, SetupError
from sidecar.providers import PROVIDERS
from sidecar.sealed import SealedStore
from sidecar.tiers import Tier
from vault.credential import Credential
from vault.keeper import Keeper
from vault.models import ModelCalls
from vault.presets import PRESETS
from vault.proxy import Proxy

from .rig.openai import KEY, OpenAI
from .rig.world import eventually, serving

TURN = Turn(1, Chat(7), Person(7, Tier.READ_ONLY), 1)
HELLO = {"type": "text", "text": "Hello"}
PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "UE5H"}}


def pay(models, what, dollars):
    with models.paying(TURN, what, dollars):
        pass


@pytest.fixture
async def rig(home, service):
    """Anthropic's calls go to `service`, and every other provider's to `openai`."""
    keeper, openai, database = Keeper(SealedStore(home, "vault")), OpenAI({}), Database(home)
    async with serving(openai.app) as url, Proxy(keeper) as proxy, contextlib.AsyncExitStack() as stack:
        for name in ("anthropic", "openai", "google", "groq"):
            where = {"upstream": service.url if name == "anthropic" else url}
            keeper.add(Credential(**PRESETS[name][0] | where, secret=KEY))
        socket = home.socket("vault", "model")
        stack.callback(asyncio.create_task(http.serve(socket, ModelCalls(keeper, proxy).forward)).cancel)
        await eventually(socket.exists)

        def models(**settings):
            stack.push_async_exit(made := Models(home, database, Settings(**settings)))
            return made

        yield SimpleNamespace(models=models, openai=openai, database=database, socket=socket)


def streaming(*events, then_hang=False):
    async def answer(request):
        await (response := web.StreamResponse(headers={"content-type": "text/event-stream"})).prepare(request)
        for event in events:
            await response.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        await asyncio.sleep(60 * then_hang)
        return response

    return answer


async def test_signed_thinking_goes_back_unchanged_to_its_maker_and_to_no_other(rig, service):
    thoughts = [{"type": "thinking", "thinking": "Hm.", "signature": "S1"}, {"type": "redacted_thinking", "data": "D"}]
    blocks = [
        ({"type": "content_block_start", "content_block": b}, {"type": "content_block_stop"})
        for b in [*thoughts, HELLO]
    ]
    service.routes["/v1/messages"] = streaming(*(event for pair in blocks for event in pair), {"type": "message_stop"})
    history = [asking := {"role": "user", "content": [HELLO]}]
    reply = await rig.models().reply(TURN, "Be brief.", [], history, lambda _: None)
    history += [{"role": "assistant", "content": reply.blocks}, asking]
    for model, expected in (("claude-sonnet-5-6", [*thoughts, HELLO]), ("claude-haiku-4-5", [HELLO])):
        await rig.models(model=model).reply(TURN, "Be brief.", [], history, lambda _: None)
        sent = json.loads(service.seen[-1].body)
        assert sent["messages"][1]["content"] == expected and sent["cache_control"] == {"type": "ephemeral"}
    for model in ("openai/gpt-5.5", "google/gemini-3.5-flash"):
        await rig.models(model=model).reply(TURN, "Be brief.", [], history, lambda _: None)
        assert "Hm." not in json.dumps(rig.openai.seen[-1])


async def test_a_reply_that_is_stopped_is_still_counted(rig, service):
    usage = {"input_tokens": 1000, "cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 2000}
    service.routes["/v1/messages"] = streaming({"type": "message_start", "message": {"usage": usage}}, then_hang=True)
    models, begun = rig.models(model="claude-haiku-4-5"), []
    call = asyncio.create_task(models.reply(TURN, "", [], [{"role": "user", "content": [HELLO]}], begun.append))
    await eventually(lambda: begun and begun[0].tokens.input)
    call.cancel()
    await asyncio.wait([call])
    [row] = ledger.totals(rig.database, "turn", ledger.today())
    assert (row.input, row.dollars) == (13_000, pytest.approx(0.001 + 0.001 + 0.0025))


@pytest.mark.parametrize("model", ["openai/gpt-5.5", "google/gemini-3.5-flash"])
async def test_side_work_goes_to_the_utility_model_with_its_pictures(rig, model):
    assert await rig.models(utility_model=model).side(TURN, "Describe it.", [PICTURE, HELLO], 50) == "ok"
    [(_, sent)] = rig.openai.seen
    assert "data:image/png;base64,UE5H" in json.dumps(sent) and "tools" not in sent


async def test_a_model_without_eyes_gets_a_note_and_describes_nothing(rig):
    models = rig.models(model="groq/openai/gpt-oss-120b")
    assert (models.target(TURN).vision, models.target(TURN).listing.context_tokens) == (False, 131_072)
    await models.reply(TURN, "", [], [{"role": "user", "content": [PICTURE, HELLO]}], lambda _: None)
    assert rig.openai.seen[0][1]["messages"][0]["content"] == "[A picture, which this model cannot see.]\n\nHello"
    with pytest.raises(RefusedError, match="RELAY_UTILITY_MODEL"):
        await models.side(TURN, "Describe it.", [PICTURE], 50)


async def test_a_server_that_speaks_another_format_is_named(rig):
    with pytest.raises(PlainError, match="does not speak the messages format"):
        await rig.models().side(TURN, "Sum it up.", [HELLO], 50)


async def test_caps_renew_by_day_and_by_month_and_a_charge_must_fit(rig):
    models = rig.models(user_monthly_dollars=7)
    with time_machine.travel("2027-03-30 23:59 +0000") as clock:
        pay(models, "pictures", 4.5)
        with pytest.raises(CapError, match=r"daily .* no room for \$1.00"):
            pay(models, "pictures", 1)
        clock.shift(120)
        with rig.database.transaction():
            pay(models, "speech", 2.5)
        with pytest.raises(CapError, match="RELAY_USER_MONTHLY_DOLLARS"):
            await models.side(TURN, "Sum it up.", [HELLO], 50)
        clock.shift(86_400)
        pay(models, "speech", 1)
    assert rig.database.connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2


async def test_at_a_cap_a_free_model_still_answers(rig):
    free = {"free": {"model": "groq/free", "price": [0, 0]}}
    models = rig.models(models=free, fallback_models="free")
    pay(models, "pictures", 5)
    assert await models.side(TURN, "Sum it up.", [HELLO], 50) == "ok"


async def test_a_group_is_switched_only_by_the_admin_and_is_not_shown_the_whole_bill(rig):
    model, usage = (models := rig.models()).commands()
    group, admin = Chat(-5), Person(42, Tier.FULL_ACCESS, admin=True)
    with pytest.raises(RefusedError, match="only the admin"):
        model.run(Request(TURN.person, 7, group, "claude-haiku-4-5"))
    model.run(Request(admin, 42, group, "claude-haiku-4-5"))
    assert (models.name(group), models.name(Chat(-5, 3))) == ("claude-haiku-4-5", "claude-sonnet-5-6")
    assert rig.models(model="local/x").name(group) == "local/x", "it is no longer on offer"
    assert "Everyone" not in usage.run(Request(admin, 42, group, ""))


async def test_a_long_name_fits_a_button(rig):
    models = rig.models(fallback_models=(name := "local/" + "é" * 60))
    model, _ = models.commands()
    _, command = model.run(Request(TURN.person, 7, TURN.chat, "")).buttons[1][0]
    model.run(Request(TURN.person, 7, TURN.chat, command.split()[1]))
    assert len(command.encode()) <= 64 and models.name(TURN.chat) == name


async def test_the_vault_takes_a_provider_and_a_route_but_never_an_address(rig, service):
    paths = ("anthropic/files", "anthropic/messages/batches", f"{service.url.removeprefix('http://')}/messages")
    async with aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(rig.socket))) as session:
        for path in paths:
            async with session.post(f"http://vault/{path}", headers={http.URL_HEADER: service.url}) as reply:
                assert reply.status == 403
    assert not service.seen


def test_chat_servers_that_bend_the_format_are_understood():
    calls = [
        {"index": 0, "id": name, "function": {"name": name, "arguments": text}}
        for name, text in (("a", '{"x": 1}'), ("b", "{oops"))
    ]
    pieces = [
        {"type": "reasoning.text", "index": 0} | more for more in ({"text": "H"}, {"text": "m", "signature": "S"})
    ]
    reply = ChatReply()
    for delta in (*({"reasoning_details": [each]} for each in pieces), *({"tool_calls": [each]} for each in calls)):
        reply.take({"choices": [{"delta": delta}]})
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 40}
    reply.take({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage})
    assert [(each["name"], each["input"]) for each in reply.calls] == [("a", {"x": 1}), ("b", {})]
    assert reply.blocks[0]["message"]["reasoning_details"] == [pieces[1] | {"text": "Hm"}]
    assert (reply.stop_reason, reply.tokens.output) == ("tool_use", 30)


@pytest.mark.parametrize(
    "model", ["anthropic/claude-haiku-4-5", "anthropic/claude-sonnet-4-5", "google/gemini-2.5-pro"]
)
@pytest.mark.parametrize("fresh", [1000, 300_000])
def test_prices_agree_with_their_source(model, fresh):
    from genai_prices import Usage, calc_price

    provider, name = model.split("/")
    usage = Usage(input_tokens=fresh + 500, cache_read_tokens=500, output_tokens=70)
    expected = float(calc_price(usage, name, provider_id=provider).total_price)
    assert catalogue.look_up(provider, name).dollars(Tokens(fresh, 500, 0, 70)) == pytest.approx(expected)


def test_every_priced_provider_has_a_list_and_an_unknown_model_is_not_free():
    assert all(catalogue.listed(name) for name, provider in PROVIDERS.items() if provider.priced_as)
    assert not catalogue.look_up("groq", "unheard-of").is_free


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("MODEL", "codex/gpt-5.5", "RELAY_MODEL: A codex subscription serves only"),
        ("FALLBACK_MODELS", "groq/a,https://example.org/v1", "PROVIDER/MODEL"),
        ("MODELS", '{"a": {"model": "groq/a", "format": "soap"}}', "RELAY_MODELS: Input should be 'messages'"),
        ("MODELS", "fast=groq/a", "RELAY_MODELS: .*JSON"),
        ("DAILY_DOLLARS", "-1", "RELAY_DAILY_DOLLARS"),
    ],
)
def test_a_bad_model_setting_is_named(home, monkeypatch, name, value, cause):
    monkeypatch.setenv(f"RELAY_{name}", value)
    with pytest.raises(SetupError, match=cause):
        Settings.load(home)
