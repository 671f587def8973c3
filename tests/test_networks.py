import json
import time

import aiohttp
import pytest

from relay.actions.table import UnknownOutcomeError
from relay.providers.client import Client
from relay.providers.registry import Provider
from sidecar import contract, http
from sidecar.contract import Call
from sidecar.errors import RefusedError
from sidecar.home import Home

from .rig.networks import Bluesky, Networks, answer
from .rig.world import serving

NAMES = ("x", "bluesky", "moltbook")
each_network = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(scope="module")
async def networks(online, internet):
    networks = Networks(internet)
    for name in NAMES:
        assert "The persona is persona" in await networks.connect(online, name)
    return networks


@pytest.fixture
async def call(online, networks):
    async with Client(Home(online.home), Provider("social", social=True)) as client:

        async def call(service, action, **params):
            send = client.write if action in ("post", "reply", "verify") else client.read
            return (await send(Call(contract.PERSONA, "social", service, action, params))).data

        yield call
    assert not [fault for name in NAMES for fault in getattr(networks, name).faults]


async def refusal(attempt):
    with pytest.raises(RefusedError) as raised:
        await attempt
    return str(raised.value)


@each_network
async def test_each_network_reads_posts_and_replies_by_one_contract(call, networks, name):
    service = getattr(networks, name)
    me = await call(name, "me")
    assert me == {"handle": service.handle, "limit": {"x": 280, "bluesky": 300, "moltbook": 10_000}[name]}
    assert await call(name, "notifications") == await call(name, "timeline") == {"posts": []}
    assert await call(name, "measure", text="日本") == {"length": 4 if name == "x" else 2, "limit": me["limit"]}

    first = await call(name, "post", text="Tea & rain. Both are good.")
    asked = service.add("Which tea?", parent=first["id"], notify=True)
    other, mention = service.add("Unrelated"), service.add("Hello there", notify=True)
    notified = (await call(name, "notifications"))["posts"]
    assert [each["id"] for each in notified] == [mention, asked]
    assert notified[1].keys() == {"id", "author", "text", "at", "url", "own"}
    assert notified[1]["author"].startswith("visitor") and notified[1]["at"] == service.posts[asked].at
    assert [each["id"] for each in (await call(name, "notifications", limit=1))["posts"]] == [mention]
    assert [each["id"] for each in (await call(name, "timeline", limit=2))["posts"]] == [mention, other]

    reply = await call(name, "reply", id=asked, text="Oolong.")
    assert [(each.id, each.parent) for each in service.published] == [(first["id"], ""), (reply["id"], asked)]
    thread = (await call(name, "thread", id=reply["id"]))["posts"]
    said = [("Tea & rain. Both are good.", True), ("Which tea?", False), ("Oolong.", True)]
    assert [(each["text"], each["own"]) for each in thread] == said
    assert (thread[0]["url"], thread[2]["url"]) == (first["url"], reply["url"])

    del service.posts[first["id"]]
    assert "not found" in (why := (await refusal(call(name, "thread", id=first["id"]))).lower()) or "no such" in why
    if name == "moltbook":  # comments go with their post
        assert [each["id"] for each in (await call(name, "notifications"))["posts"]] == [mention]
    else:
        assert len((await call(name, "thread", id=reply["id"]))["posts"]) == 2


@each_network
async def test_what_cannot_be_posted_is_refused_before_any_request(call, networks, name):
    (service := getattr(networks, name)).requests.clear()
    limit = (await call(name, "me"))["limit"]
    assert f"counts {limit + 1}" in await refusal(call(name, "post", text="a" * (limit + 1)))
    assert "empty" in await refusal(call(name, "post", text=" \n"))
    assert "not the id" in await refusal(call(name, "reply", id="../agents/me", text="Hello"))
    assert "not the id" in await refusal(call(name, "thread", id="1?x=1"))
    assert "bytes" in await refusal(call("bluesky", "post", text="👨‍👩‍👧‍👦" * 121))
    assert not service.requests
    await call(name, "post", text="a" * limit)


@each_network
async def test_a_refusal_says_when_to_try_again_a_failure_is_unknown_and_neither_is_repeated(call, networks, name):
    (service := getattr(networks, name)).requests.clear()
    reset = str(int(time.time()) + 1790)
    service.next["POST"] = {
        "x": answer(429, {"x-rate-limit-reset": reset}, title="Too Many Requests"),
        "bluesky": answer(429, {"ratelimit-reset": reset}, error="RateLimitExceeded"),
        "moltbook": answer(429, success=False, retry_after_minutes=30),
    }[name]
    assert "Try again in 30 min" in await refusal(call(name, "post", text="One"))
    service.next["POST"] = answer(503)
    with pytest.raises(UnknownOutcomeError, match="503"):
        await call(name, "post", text="Two")
    assert len(service.requests) == 2


async def test_x_names_its_prices_when_it_refuses_a_read(call, networks):
    networks.x.next["GET"] = answer(402, title="CreditsDepleted")
    assert "some plans have no reads" in await refusal(call("x", "timeline"))


async def test_bluesky_gets_facets_and_a_failed_look_up_is_no_unknown_outcome(call, networks):
    (bluesky := networks.bluesky).add("Hello")
    text = "🦋 @Visitor.bsky.social, @nobody.example.org: see (example.org/é). #thé!"
    await call("bluesky", "post", text=text)
    found = [
        (text.encode()[each["index"]["byteStart"] : each["index"]["byteEnd"]].decode(), [*each["features"][0].values()])
        for each in bluesky.published[-1].sent["facets"]
    ]
    assert found == [
        ("@Visitor.bsky.social", ["app.bsky.richtext.facet#mention", bluesky.did("visitor")]),
        ("example.org/é", ["app.bsky.richtext.facet#link", "https://example.org/é"]),
        ("#thé", ["app.bsky.richtext.facet#tag", "thé"]),
    ]
    bluesky.next["GET"] = answer(502)
    assert "(HTTP 502). Try again later." in await refusal(call("bluesky", "post", text=text))


async def test_half_an_emoji_in_one_post_does_not_spoil_the_feed(call, networks):
    networks.moltbook.add("Cut \ud83d")
    assert (await call("moltbook", "timeline", limit=1))["posts"][0]["text"] == "Cut ?"


async def test_moltbooks_challenge_is_reported_and_can_be_answered(online, call, networks, monkeypatch):
    monkeypatch.setattr(networks.moltbook, "challenges", True)
    riddle = (await call("moltbook", "post", text="m/tea Oolong is best. Here is why."))["riddle"]
    assert riddle == {"text": "tW]eNn-Tyy mI^nUs fI[vE", "code": "moltbook_verify_1"}
    sent = {"submolt_name": "tea", "title": "Oolong is best.", "content": "Oolong is best. Here is why."}
    assert networks.moltbook.published[-1].sent == sent
    given = {"code": riddle["code"], "answer": "14"}
    assert "Incorrect" in await refusal(call("moltbook", "verify", **given))
    await online.cli(
        "providers", "query", "social", "moltbook", "verify", json.dumps(given | {"answer": "15"}), "--write"
    )


async def test_the_vault_renews_a_bluesky_session_by_its_token_and_then_by_the_password(call, networks):
    bluesky = networks.bluesky

    async def sessions():
        bluesky.requests.clear()
        await call("bluesky", "timeline")
        return [path.rpartition(".")[2] for _, path in bluesky.requests[:-1]]

    assert await sessions() == []
    bluesky.access, bluesky.lifetime = "", 0
    assert "ended early" in await refusal(call("bluesky", "timeline"))
    assert await sessions() == await sessions() == ["refreshSession"]
    bluesky.next["POST"] = answer(503)
    assert "no session (HTTP 503)" in await refusal(call("bluesky", "post", text="Never sent"))
    bluesky.refresh, bluesky.lifetime = "", 7200
    assert await sessions() == ["refreshSession", "createSession"]
    assert await sessions() == []
    bluesky.next["GET"] = answer(401, error="AuthenticationRequired")
    assert "AuthenticationRequired" in await refusal(call("bluesky", "timeline"))
    assert await sessions() == ["refreshSession"]


async def test_no_secret_reaches_the_sidecar_nor_any_route_that_has_one(online, call, networks):
    secrets = [secret for name in NAMES for secret in getattr(networks, name).secrets]
    secrets += [networks.bluesky.access, networks.bluesky.refresh]
    for name in NAMES:
        getattr(networks, name).add(f"Echo {' '.join(secrets)}")
        shown = (await call(name, "timeline", limit=1))["posts"][0]["text"]
        assert shown.startswith("Echo") and not [each for each in secrets if each in shown]
    async with aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(online.home / "run/social/out.sock"))) as out:
        persona = {http.OWNER_HEADER: contract.PERSONA}
        accounts = await (await out.get("http://vault/", headers=persona)).text()
        for method, url in (
            ("POST", "bsky.social/xrpc/com.atproto.server.refreshSession"),
            ("GET", "bsky.social/xrpc/com.atproto.server.getServiceAuth"),
            ("POST", "bsky.social/xrpc/com.atproto.server.createAppPassword"),
            ("POST", "bsky.social/xrpc/com.atproto.repo.deleteRecord"),
            ("POST", "api.x.com/oauth/access_token"),
            ("POST", "api.x.com/2/users/77/following"),
            ("DELETE", "api.x.com/2/tweets/1001"),
            ("POST", "www.moltbook.com/api/v1/agents/me/identity-token"),
        ):
            reply = await out.request(method, "http://vault/", headers=persona | {http.URL_HEADER: f"https://{url}"})
            assert "is only for" in await reply.text()
    seen = online.stored() + accounts.encode()
    assert not [each for each in secrets + networks.bluesky.tokens if each.encode() in seen]


async def test_set_up_stores_no_bad_key_takes_another_server_and_removes_an_account(online, call, networks):
    setup = ("providers", "setup")
    assert "HTTP 401" in await online.cli(*setup, "x", stdin="wrong-key\n" * 4, fails=True)
    assert "not an app password" in await online.cli(*setup, "bluesky", "a.example.org", stdin="hunter22", fails=True)
    await call("x", "timeline")

    own, app = Bluesky(), aiohttp.web.Application()
    app.router.add_route("*", "/{path:.*}", own.serve)
    async with serving(app) as url:
        await online.cli(*setup, "bluesky", f"@{own.handle}", "--pds", url, "--half", stdin=own.password)
        await online.cli("providers", "query", "social", "bluesky", "post", '{"text": "Moved"}', "--write")
    assert [each.text for each in own.published] == ["Moved"]
    await online.cli(*setup, "bluesky", "--remove")
    assert "relayctl providers setup bluesky" in await refusal(call("bluesky", "me"))
