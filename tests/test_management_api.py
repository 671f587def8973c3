"""The dashboard's door and the management API, as any HTTP client meets them."""

import asyncio
import re
import socket
import ssl
import time

import aiohttp
import jsonschema
import pytest
from fastapi.openapi.models import OpenAPI
from prometheus_client.parser import text_string_to_metric_families

from relay.manage.operations import everything
from relay.web import tls
from relay.web.door import Door
from relay.web.limits import LARGEST, Rate
from sidecar import rpc
from sidecar.errors import CodedError, RefusedError
from sidecar.home import Home

from .rig.model import Step
from .rig.world import ADMIN, PATIENCE

PAGES, API = "http://127.0.0.1:8790", "http://127.0.0.1:8791"


async def host(relay, verb, **arguments):
    return await rpc.Client(Home(relay.home).socket("relay", "manage"), PATIENCE).call(verb, **arguments)


async def fetch(url, method="GET", **options):
    async with (
        aiohttp.ClientSession() as client,
        client.request(method, url, allow_redirects=False, **options) as reply,
    ):
        reply.said = await reply.text()
        return reply


async def sign_in(relay):
    """Returns the cookie's header and the forms' token."""
    reply = await fetch((await host(relay, "on", what="dashboard"))["link"])
    cookie = {"Cookie": reply.headers["Set-Cookie"].partition(";")[0]}
    return cookie, re.search(r'name="_csrf" value="(.+?)"', (await fetch(PAGES, headers=cookie)).said)[1]


async def key(relay, name, *scopes):
    await host(relay, "on", what="api")
    made = await host(relay, "run", operation="add_key", arguments={"name": name, "scopes": scopes})
    return {"Authorization": f"Bearer {made['key']}"}


async def call(key, operation, body=None, **query):
    reply = await fetch(
        f"{API}/api/v1/{operation}", "GET" if body is None else "POST", headers=key, json=body, params=query
    )
    return reply.status, await reply.json()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def test_nothing_listens_until_it_is_turned_on_and_a_port_in_use_is_named(relay):
    assert not is_open(8790) and not is_open(8791)
    with socket.create_server(("127.0.0.1", 8790)), pytest.raises(RefusedError, match=r"in use.*RELAY_DASHBOARD_PORT"):
        await host(relay, "on", what="dashboard")
    await relay.converse(ADMIN, Step())


async def test_the_printed_link_works_once_and_loopback_alone_is_refused(relay):
    printed = await relay.cli("dashboard")
    assert "ssh -N -L 8790:127.0.0.1:8790" in printed
    for path, method in (("/", "GET"), ("/logs", "GET"), ("/do/stop", "POST"), ("/enter", "GET")):
        assert (await fetch(PAGES + path, method)).status == 401
    first, second = [await fetch(re.search(r"http\S+", printed)[0]) for _ in range(2)]
    assert (first.status, second.status) == (303, 401) and "relayctl dashboard" in second.said
    assert "HttpOnly" in first.headers["Set-Cookie"] and "SameSite=lax" in first.headers["Set-Cookie"]
    policy = second.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert relay.query("SELECT 1 FROM audit WHERE event = 'dashboard entered'")


async def test_links_and_sessions_end(monkeypatch):
    async def ask(path, query="", cookie=b""):
        scope = {"type": "http", "method": "GET", "scheme": "http", "path": path, "query_string": query.encode()}
        await door(
            scope | {"headers": [(b"host", b"localhost"), (b"cookie", cookie)]}, None, (sent := asyncio.Queue()).put
        )
        return sent.get_nowait()

    door = Door(lambda _, __, send: send({"type": "http.response.start", "status": 200, "headers": []}), "")
    early, late, now = door.link("").partition("?")[2], door.link("").partition("?")[2], time.time()
    cookie = dict((await ask("/enter", early))["headers"])[b"set-cookie"].partition(b";")[0]
    monkeypatch.setattr(time, "time", lambda: now + 11 * 60)
    assert [(await ask("/enter", late))["status"], (await ask("/", cookie=cookie))["status"]] == [401, 200]
    monkeypatch.setattr(time, "time", lambda: now + 13 * 3600)
    assert (await ask("/", cookie=cookie))["status"] == 401


async def test_a_form_needs_its_token_our_origin_and_our_host(relay):
    (cookie, token), (_, another) = await sign_in(relay), await sign_in(relay)
    for headers, given in (
        ({}, ""),
        ({}, another),
        ({"Origin": "http://127.0.0.1:3000"}, token),
        ({"Origin": "null"}, token),
        ({"Host": "localhost.example.org:8790"}, token),
    ):
        assert (await fetch(f"{PAGES}/do/stop", "POST", headers=cookie | headers, data={"_csrf": given})).status == 403
    assert (await fetch(f"{PAGES}/do/stop", headers=cookie)).status == 404
    assert (await fetch(f"{PAGES}/do/stop", "POST", headers=cookie, data="a" * (LARGEST + 1))).status == 413
    assert not relay.query("SELECT 1 FROM switches WHERE name = 'halted'")
    for back, reached in (("/usage?by=week", "/usage?by=week"), ("//example.org", "/"), ("/\\example.org", "/")):
        reply = await fetch(f"{PAGES}/do/start", "POST", headers=cookie, data={"_csrf": token, "_back": back})
        assert reply.headers["Location"] == reached
    assert (await fetch(f"{PAGES}/usage?by=year", headers=cookie)).status == 400
    await fetch(f"{PAGES}/leave", "POST", headers=cookie, data={"_csrf": token})
    assert (await fetch(PAGES, headers=cookie)).status == 401


async def test_wrong_links_are_limited_but_lock_nobody_out(relay):
    await sign_in(relay)
    replies = await asyncio.gather(*(fetch(f"{PAGES}/enter?code={each}") for each in range(12)))
    assert any(each.status == 429 and each.headers["Retry-After"].isdecimal() for each in replies)
    await sign_in(relay)


async def test_the_lan_gets_tls_with_the_printed_fingerprint_or_the_owners_certificate(relay, tmp_path):
    opened = await host(relay, "on", what="dashboard", lan=True, hosts=["nas.lan"])
    assert opened["link"].startswith("https://nas.lan:8790/")
    pinned = aiohttp.Fingerprint(bytes.fromhex(opened["fingerprint"].replace(":", "")))
    assert "Secure" in (await fetch(opened["link"], ssl=pinned)).headers["Set-Cookie"]
    assert (await host(relay, "on", what="dashboard"))["fingerprint"] == opened["fingerprint"]
    with pytest.raises(RefusedError, match="fullchain"):
        await host(relay, "on", what="dashboard", lan=True, own=True, pem="not PEM")
    own = tls.self_signed(tmp_path / "own.pem", ["nas.lan"])
    printed = await relay.cli("dashboard", "--lan", "--certificate", "-", stdin=own.path.read_text())
    trusting = ssl.create_default_context(cafile=own.path)
    assert (await fetch(re.search(r"https\S+", printed)[0], ssl=trusting)).status == 303
    await host(relay, "on", what="dashboard", lan=False)


async def test_off_closes_the_port_and_ends_every_session(relay):
    cookie, _ = await sign_in(relay)
    await host(relay, "off", what="dashboard")
    assert not is_open(8790)
    await sign_in(relay)
    assert (await fetch(PAGES, headers=cookie)).status == 401


async def test_a_key_does_only_what_its_scopes_allow_and_is_audited(relay):
    await host(relay, "on", what="api")
    secret = (await relay.cli("api", "key", "add", "watcher", "--scope", "health:read")).split()[-1]
    watcher, operator = {"Authorization": f"Bearer {secret}"}, await key(relay, "operator", "health:write")
    assert secret.encode() not in relay.stored()
    assert [(await call(each, "health"))[0] for each in ({}, (await sign_in(relay))[0], operator)] == [401, 401, 403]
    assert (await call(watcher, "stop", {}))[0] == 403 and (await call(operator, "stop"))[0] == 405
    for operation, state in (("stop", "stopped"), ("start", "running")):
        assert (await call(operator, operation, {}))[0] == 200
        assert (await call(watcher, "health"))[1]["result"]["state"] == state
    events = relay.query("SELECT event, details ->> 'by' FROM audit")
    assert {("managed", "key operator"), ("api read", "key watcher"), ("api refused", "key watcher")} <= set(events)
    assert await relay.cli("manage", "remove-key", "name=watcher") == "Removed watcher.\n"
    assert (await call(watcher, "health"))[0] == 401


async def test_a_key_cannot_make_a_wider_one(relay):
    maker = await key(relay, "maker", "keys:write", "usage:read")
    for scopes in (["health:write"], ["all:read"], ["usage:read, PEOPLE:write"]):
        assert (await call(maker, "add_key", {"name": "wide", "scopes": scopes}))[0] == 403
    for scopes in ("health:write", {"health:write": 1}, [" "], []):
        assert (await call(maker, "add_key", {"name": "wide", "scopes": scopes}))[0] == 400
    assert (await call(maker, "add_key", {"name": "narrow", "scopes": ["usage:read"]}))[0] == 200


async def test_the_document_has_every_operation_and_is_true_of_the_answers(relay):
    reader, writer = await key(relay, "reader", "all:read"), await key(relay, "writer", "all:write")
    OpenAPI.model_validate(document := (await call(reader, "openapi.json"))[1])
    assert {path.rpartition("/")[2] for path in document["paths"]} == set(everything())
    for path, methods in document["paths"].items():
        name, [(method, about)] = path.rpartition("/")[2], methods.items()
        if method == "post":
            status, answer = await call(writer, name, {"no such": 1})
            assert (status, answer["error"]) == (400, "invalid_argument"), name
        elif not any(each["required"] for each in about["parameters"]):
            status, answer = await call(reader, name)
            needs_a_file = name in ("read_file", "download_file")  # their default path is a folder
            assert status == (409 if needs_a_file else 200), (name, answer)
            described = about["responses"]["200"] if status == 200 else document["components"]["responses"][str(status)]
            schema = described["content"]["application/json"]["schema"]
            jsonschema.validate(answer, schema | {"components": document["components"]})
    for body, status in (("{", 400), ("[]", 400), ("[" * 10_000, 400), (" " * (LARGEST + 1), 413)):
        assert (await fetch(f"{API}/api/v1/start", "POST", headers=writer, data=body)).status == status


async def test_metrics_need_their_scope_and_follow_the_ledger(relay):
    assert (await fetch(f"{API}/metrics", headers=await key(relay, "other", "health:read"))).status == 403
    reply = await fetch(f"{API}/metrics", headers=await key(relay, "scraper", "metrics:read"))
    samples = [each for family in text_string_to_metric_families(reply.said) for each in family.samples]
    [(spent,)] = relay.query("SELECT sum(dollars) FROM spending")
    assert sum(each.value for each in samples if each.name == "relayctl_dollars_total") == pytest.approx(spent) != 0
    assert [each.labels for each in samples if each.name == "relayctl_state" and each.value] == [{"state": "running"}]


def test_a_rate_says_how_long_to_wait_and_then_lets_through(monkeypatch):
    rate, clock = Rate(2, "requests"), iter([0, 30, 45, 45, 60])
    with monkeypatch.context() as patch:
        patch.setattr("relay.web.limits.time", type("Clock", (), {"monotonic": clock.__next__}))
        rate.count("a"), rate.count("a"), rate.count("b")
        with pytest.raises(CodedError, match="in 15 s"):
            rate.count("a")
        rate.count("a")


async def test_it_is_on_again_after_a_restart_and_limits_each_key(relay):
    busy, calm = await key(relay, "busy", "health:read"), await key(relay, "calm", "health:read")
    await relay.restart(api_requests_per_minute=2)
    await host(relay, "run", operation="health", arguments={})  # its socket opens after its ports
    replies = await asyncio.gather(*(fetch(f"{API}/api/v1/health", headers=busy) for _ in range(3)))
    [refused] = [each for each in replies if each.status != 200]
    assert refused.status == 429 and 0 < int(refused.headers["Retry-After"]) <= 60
    assert (await call(calm, "health"))[0] == 200
