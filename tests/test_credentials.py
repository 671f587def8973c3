import asyncio
import base64

import pytest
from yarl import URL

from vault.credential import Credential, Kind

from .rig.model import Step
from .rig.world import ADMIN, eventually

SECRET = "s3cret/of+the=owner"


@pytest.fixture
async def api(relay, service):
    await relay.cli("vault", "add", "api.example.org", "--upstream", service.url, stdin=SECRET + "\n")
    return "http://relay:8792/api.example.org"


@pytest.mark.parametrize(
    ("options", "arrived"),
    [
        (["--type", "bearer"], lambda seen: seen.headers["Authorization"] == f"Bearer {SECRET}"),
        (["--type", "api-key", "--header", "X-Key"], lambda seen: seen.headers["X-Key"] == SECRET),
        (
            ["--type", "basic", "--user", "ann"],
            lambda seen: base64.b64decode(seen.headers["Authorization"][6:]) == f"ann:{SECRET}".encode(),
        ),
        (["--type", "query", "--param", "token"], lambda seen: seen.path.endswith("&token=s3cret%2Fof%2Bthe%3Downer")),
    ],
)
async def test_a_new_credential_works_at_once_and_its_echo_is_masked(relay, service, options, arrived):
    await relay.cli("vault", "add", "API.example.org.", *options, "--upstream", service.url, stdin=SECRET)
    question = await relay.converse(ADMIN, Step(shell="curl -s 'http://relay:8792/api.example.org/a%2Fb?q=1'"), Step())
    [seen], [output] = service.seen, question.tool_results
    assert arrived(seen) and seen.path.startswith("/a%2Fb?q=1")
    assert "*" * 8 in output and "s3cret" not in output and "czNjcmV0" not in output
    assert "api.example.org" in question.requests[0]["system"]
    assert "accepted" in await relay.cli("vault", "test", "api.example.org/me")
    assert b"s3cret" not in relay.stored() and "s3cret" not in await relay.cli("vault", "list")


async def test_a_write_waits_for_its_card_and_each_one_asks(relay, service, api):
    question = relay.ask(ADMIN, Step(shell=f"curl -s -d on=1 {api}/lamp; curl -s -X PUT {api}/lamp"), Step())
    card = await relay.card(ADMIN, "POST https://api.example.org/lamp")
    assert "on=1" in card.text and not service.seen
    await relay.tap(ADMIN, card, "Approve")
    await relay.tap(ADMIN, await relay.card(ADMIN, "PUT"), "Deny")
    assert "The user denied this" in (await relay.answered(ADMIN, question))[0]
    assert [(each.method, each.body) for each in service.seen] == [("POST", b"on=1")]


async def test_a_card_is_withdrawn_when_its_request_gives_up(relay, service, api):
    question = relay.ask(ADMIN, Step(shell=f"curl -s -m 2 -d x {api}/lamp"), Step())
    card = await relay.card(ADMIN)
    await relay.answered(ADMIN, question)
    assert "withdrawn" in await relay.tap(ADMIN, card, "Approve")
    assert not service.seen


async def test_a_credential_is_its_owners_until_it_is_shared(relay, service, api):
    user = relay.new_user()
    assert "api.example.org" not in (await relay.converse(user)).requests[0]["system"]
    await relay.cli("vault", "share", "api.example.org", user)
    await relay.shell(user, f"curl -s {api}/me")
    assert service.seen[0].headers["Authorization"] == f"Bearer {SECRET}"
    await relay.cli("vault", "remove", "api.example.org")
    assert "api.example.org" not in (await relay.converse(user)).requests[0]["system"]


async def test_a_sandbox_cannot_name_the_credential_or_the_destination_itself(relay, service, api):
    forged = f"-H 'X-Relay-Owner: admin' -H 'X-Relay-Url: https://api.example.org/' {service.url}/forged"
    output, _ = await relay.attempt(relay.new_user(), f"curl -s --noproxy '' {forged}")
    assert "private network" in output and not service.seen


async def test_nothing_leaves_while_no_turn_runs(relay, service, api):
    await relay.shell(ADMIN, f"(while [ ! -e go ]; do sleep 0.1; done; curl -s {api}/late > late) &>/dev/null &")
    workspace = relay.home / f"workspaces/user-{ADMIN}"
    (workspace / "go").touch()
    await eventually(lambda: (workspace / "late").exists() and "No turn is running" in (workspace / "late").read_text())
    assert not service.seen


async def test_a_commands_clock_stops_while_its_card_waits(world, service):
    await world.cli("vault", "add", "api.example.org", "--upstream", service.url, stdin=SECRET)
    await world.start(command_timeout_seconds=2)
    await world.claim()
    question = world.ask(ADMIN, Step(shell="curl -s -d x http://relay:8792/api.example.org/"), Step())
    card = await world.card(ADMIN)
    await asyncio.sleep(3)
    await world.tap(ADMIN, card, "Approve")
    assert '"path": "/"' in (await world.answered(ADMIN, question))[0]


async def test_a_wrong_model_key_gets_one_line_and_a_key_in_the_vault_wins(world):
    world.model.key = "the-right-key"
    await world.start()
    await world.claim()
    await eventually(lambda: "refuses the key" in world.logged())
    await world.exchange(ADMIN, "hello there, are you well?", "relayctl vault add api.anthropic.com")
    assert "FAIL  model" in await world.cli("doctor", fails=True)
    await world.cli("vault", "add", "api.anthropic.com", stdin="the-right-key")
    await world.converse(ADMIN)
    assert "FAIL" not in await world.cli("doctor")


def test_a_placeholder_is_filled_only_in_a_parameter_that_names_a_key():
    bound = Credential(host="api.example.org", kind=Kind.PLACEHOLDER, secret="", placeholders={"HOLDER": "real/secret"})
    sent = bound.address(URL("https://api.example.org/?text=HOLDER&api_key=HOLDER&key=x;text=HOLDER", encoded=True))
    assert sent.raw_query_string == "text=HOLDER&api_key=real%2Fsecret&key=x;text=HOLDER"
