import asyncio
import base64
import os
import re
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import aiohttp
import pytest
import time_machine
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from relay.providers.providers import LOOK_SECONDS
from sidecar import approvals, http, rpc
from sidecar.approvals import Checker
from sidecar.contract import Call
from sidecar.errors import RefusedError

from .rig.model import Step
from .rig.world import ADMIN, eventually, serving

KEY = Ed25519PrivateKey.generate()
CALL = Call("42", "google", "gmail", "send_draft", {"id": "1", "to": ["é@example.org"]})


def checker(age=10):
    return Checker(approvals.public_text(KEY), time.time() - age)


def test_a_token_works_once_for_a_minute_and_not_after_its_checker_has_restarted():
    token, first = approvals.sign(KEY, CALL), checker()
    with time_machine.travel(time.time() + 61), pytest.raises(RefusedError, match="expired"):
        first.spend(token, CALL)
    first.spend(token, replace(CALL, params=dict(reversed(CALL.params.items()))))
    with pytest.raises(RefusedError, match="has been used"):
        first.spend(token, CALL)
    with pytest.raises(RefusedError, match="expired"):
        checker(age=0).spend(token, CALL)


@pytest.mark.parametrize(
    "change", [{"actor": "7"}, {"provider": "x"}, {"service": "x"}, {"action": "x"}, {"params": {}}]
)
def test_a_token_is_for_one_exact_call(change):
    with pytest.raises(RefusedError, match="another call"):
        checker().spend(approvals.sign(KEY, CALL), replace(CALL, **change))


@given(st.text(), st.integers(0, 300))
def test_a_forged_or_altered_token_is_refused(text, place):
    real = approvals.sign(KEY, CALL)
    altered = real[:place] + ("A" if real[place] != "A" else "B") + real[place + 1 :]
    for token in (text, f"v1.{text}.{text}", altered, approvals.sign(Ed25519PrivateKey.generate(), CALL)):
        with pytest.raises(RefusedError):
            checker().spend(token, CALL)


async def added(relay, name, url, *options):
    await relay.cli("providers", "add", name, "--url", url, *options)
    for _ in range(20):
        if f"{name}: " in (said := await relay.exchange(ADMIN, "/providers", "")) and f"⚠️ {name}" not in said:
            return
        await asyncio.sleep(1)
    raise AssertionError(said)


def tool(name, /, **arguments):
    return Step(tool=(name, arguments))


async def test_the_manuals_sidecar_reads_freely_writes_by_a_card_and_is_the_relays_alone(relay):
    code = re.search(r"```python\n(.*?)```", Path(__file__).parents[1].joinpath("docs/providers.md").read_text(), re.S)[
        1
    ]
    assert len(code.splitlines()) <= 30
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{(port := free.getsockname()[1])}"
    variables = os.environ | {"PORT": str(port), "RELAY_KEY": (await relay.cli("providers", "key")).strip()}
    process = await asyncio.create_subprocess_exec(sys.executable, "-uc", code, env=variables, stdout=subprocess.PIPE)
    try:
        await process.stdout.readline()
        user, other = relay.new_user(), relay.new_user()
        await added(relay, "house", url, "--user", user)
        assert "house__lights_switch" in await relay.use(user, "find_tools", query="switch a light")
        assert "no tool called" in await relay.use(other, "house__lights_status")
        in_group = await relay.send(user, tool("house__lights_status"), Step(), words="@rig_bot", chat=-9)
        assert "no tool called" in in_group.tool_results[0]

        switch = tool("house__lights_switch", room="hall", on=True)
        assert "Switch it on" in (await relay.attempt(user, switch))[1][0]
        assert await relay.use(user, "house__lights_status") == '{"hall": false}'
        await relay.exchange(user, "/status", "marked by house lights")
        assert (await relay.attempt(user, switch, "Always"))[0] == "Done."
        assert not (await relay.attempt(user, switch))[1]
        assert (await relay.attempt(user, tool("house__lights_switch", room="cellar", on=True)))[1]
        assert "on: Field required" in await relay.use(user, "house__lights_switch", room="hall")
        assert '"hall": true' in await relay.cli("providers", "query", "house", "lights", "status")
        off = ("providers", "query", "house", "lights", "switch", '{"room": "hall", "on": false}')
        assert "--write" in await relay.cli(*off, fails=True)
        await relay.cli(*off, "--write")

        body = {"service": "lights", "action": "switch", "params": {"room": "hall", "on": True}}
        signer = rpc.Client(relay.home / "run/vault/sign.sock")
        token = await signer.call("approve", actor="42", provider="house", **body)
        async with aiohttp.ClientSession() as client:
            for sent, status in (("", 400), (token[:-4] + "AAAA", 400), (token, 200), (token, 400)):
                headers = {"x-actor-user-id": "42", "x-approval-token": sent}
                assert (await client.post(f"{url}/v1/fetch", json=body, headers=headers)).status == status

        await relay.cli("network", "add", url)
        await relay.cli("network", "add", alias := url.replace("127.0.0.1", "nas.lan"))
        read = """curl -s --noproxy '' -H 'x-actor-user-id: 42' -d '{"service": "lights", "action": "status"}' """
        assert "only the relay calls" in await relay.shell(ADMIN, f"{read} {url}/v1/fetch")
        assert "names no actor" in (await relay.attempt(ADMIN, f"{read} {alias}/v1/fetch", "Approve"))[0]
        assert "✓ house: lights has 2" in await relay.cli("providers", "doctor")
    finally:
        process.kill()
        await process.wait()
    assert "gave no answer" in await relay.use(user, "house__lights_status")
    assert "✗ house" in await relay.cli("providers", "doctor", fails=True)
    await relay.cli("providers", "remove", "house")
    await relay.exchange(user, "/grants", "There are none")


class Bank:
    """A sidecar by someone else: the older form of schema, no cards of its own, and a one-time code."""

    def __init__(self):
        self.calls, self.codes, self.hangs_up, self.app = [], [], False, web.Application()
        params = {"to": {"type": "string", "required": True, "description": "Whom."}}
        actions = [{"id": "statement", "type": "read"}, {"id": "pay", "type": "action", "params": params}]
        self._schema = {"status": "ok", "services": [{"id": "bank", "actions": actions}]}
        self.app.router.add_route("*", "/v1/{route:.*}", self._answer)

    async def _answer(self, request):
        if request.method == "GET":
            return web.json_response(self._schema)
        body = await request.json()
        if "code" in body:
            self.codes.append((request.headers["x-actor-user-id"], body["challengeId"], body["code"]))
            return web.json_response({"status": "ok"})
        if not self.codes:
            return web.json_response({"status": "challenge_pending", "challenge": {"id": "c1", "hint": "By SMS."}})
        self.calls.append(body)
        if body["action"] == "pay":
            request.transport.close() if self.hangs_up else await asyncio.sleep(60)
        file = {"filename": "../../may.txt", "inline": base64.b64encode(b"12 crowns").decode()}
        return web.json_response({"status": "ok", "data": {"month": 5}, "attachments": [file]})


async def test_another_makers_sidecar_gets_its_code_and_no_write_of_unknown_outcome_is_repeated(relay):
    bank, user = Bank(), relay.new_user()
    async with serving(bank.app) as url:
        await added(relay, "town", url, "--everyone")
        assert "one-time code" in await relay.use(user, "town__bank_statement")
        await relay.hears(user, "/otp bank CODE")
        await relay.exchange(user, "/otp Bank 481 516", "has taken the code")
        assert bank.codes == [(str(user), "c1", "481516")] and "481516" not in "".join(relay.model.seen)
        assert "12 crowns" in await relay.use(user, "town__bank_statement", actor="42")
        assert await relay.shell(user, "cat attachments/*may.txt") == "12 crowns"

        pay, bank.hangs_up = tool("town__bank_pay", to="Ann\namount: 1"), True
        question = relay.ask(user, pay, pay, Step())
        await relay.tap(user, first := await relay.card(user, "to: Ann\n    amount: 1"), "Approve")
        await relay.tap(user, await relay.card(user, "may have run already"), "Deny")
        assert (await relay.answered(user, question))[0].startswith("Outcome unknown") and len(first.buttons) == 2

        bank.hangs_up, question = (
            False,
            relay.ask(user, tool("town__bank_pay", to="Bo"), tool("town__bank_statement"), Step()),
        )
        await relay.tap(user, await relay.card(user, "to: Bo"), "Approve")
        await eventually(lambda: bank.calls[-1]["params"] == {"to": "Bo"})
        await relay.restart()
        assert (await relay.answered(user, question))[0].startswith("Outcome unknown")
        assert [each["action"] for each in bank.calls] == ["statement", "pay", "pay", "statement"]


async def test_a_write_is_reported_as_done_refused_or_unknown_only_when_it_is(relay):
    schema = {"status": "ok", "services": [{"id": "till", "actions": [{"id": "pay"}]}], "prepares": True}
    paid, app, user = [], web.Application(), relay.new_user()
    answers = {
        "broken": (500, {"status": "failed", "errorCode": "internal"}),
        "waiting": (202, {"status": "challenge_pending"}),
        "receipt": (200, {"status": "ok", "attachments": [{"inline": "A"}]}),
    }

    async def answer(request):
        if request.method == "GET":
            return web.json_response(schema)
        how = (await request.json())["params"]["how"]
        if request.path.endswith("prepare"):
            asks = {"status": "challenge_pending", "challenge": {"id": "c"}}
            return web.json_response(asks if how == "locked" else {"status": "ok"})
        paid.append(how)
        return web.json_response(answers[how][1], status=answers[how][0])

    app.router.add_route("*", "/v1/{route:.*}", answer)
    async with serving(app) as url:
        await added(relay, "shop", url, "--everyone")
        for how, expected in (
            ("broken", "Outcome unknown"),
            ("waiting", "challenge_pending"),
            ("receipt", "succeeded"),
        ):
            assert expected in (await relay.attempt(user, tool("shop__till_pay", how=how), "Approve"))[0]
        assert "one-time code" in await relay.use(user, "shop__till_pay", how="locked")
        question = relay.ask(user, tool("shop__till_pay", how="late"), Step())
        card = await relay.card(user, "how: late")
        await relay.cli("providers", "remove", "shop")
        await asyncio.sleep(LOOK_SECONDS + 1)
        await relay.tap(user, card, "Approve")
        assert "nothing was done" in (await relay.answered(user, question))[0] and paid == list(answers)


async def test_a_sidecars_socket_at_the_vault_reaches_only_its_own_hosts(relay, service):
    async with aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(relay.home / "run/google/out.sock"))) as out:
        for url, cause in (
            (service.url, "reaches only"),
            ("https://api.x.com/2", "reaches only"),
            ("https://www.googleapis.com/", "No account"),
        ):
            reply = await out.get("http://vault/", headers={http.URL_HEADER: url, http.OWNER_HEADER: "42"})
            assert cause in await reply.text()
    assert not service.seen
