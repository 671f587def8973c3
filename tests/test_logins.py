"""Subscriptions' logins, with the real Claude Code and Codex between stand-ins for their providers."""

import json
import secrets

import aiohttp
import pytest
from aiohttp import web

from sidecar import http

from .rig.coder import RUNTIMES, Coder
from .rig.model import API_KEY
from .rig.openai import KEY
from .rig.world import ADMIN, open_world, serving

pytestmark = pytest.mark.timeout(400)
OLD, FIRST = "access-that-ran-out", "refresh-from-the-file"
FILES = {
    "claude": {"claudeAiOauth": {"accessToken": OLD, "refreshToken": FIRST, "expiresAt": 1}},
    "codex": {"tokens": {"access_token": OLD, "refresh_token": FIRST, "account_id": "account-7"}},
    "grok": {"xai::api_key": {}, "https://auth.x.ai::client-7": {"key": OLD, "refresh_token": FIRST}},
}


class Provider:
    """Each refresh token works once, and each access token has run out by the next call."""

    def __init__(self, coder):
        self.app, self._coder = web.Application(client_max_size=64 << 20), coder
        self.app.router.add_post("/token", self._token)
        self.app.router.add_post("/api/{route:.*}", self._model)
        self.reset()

    def reset(self, access=""):
        self.refresh, self.access, self.grants, self.calls = FIRST, access, [], []

    async def _token(self, request):
        given = await (request.json() if request.content_type == "application/json" else request.post())
        if given["refresh_token"] != self.refresh:
            return web.json_response({"error": "invalid_grant"}, status=400)
        self.grants.append((request.content_type, given["client_id"]))
        self.refresh, self.access = secrets.token_hex(12), secrets.token_hex(12)
        return web.json_response({"refresh_token": self.refresh, "access_token": self.access, "expires_in": 0.001})

    async def _model(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.access}" or "x-api-key" in request.headers:
            return web.Response(status=401)
        self.calls.append(request.headers)
        if request.match_info["route"] == "chat/completions":
            return web.Response(text=f"you sent {self.access}")
        return await self._coder._answer(request.clone(headers={"x-api-key": API_KEY}))


@pytest.fixture(scope="module")
async def relay():
    async with open_world() as world:
        world.provider = Provider(coder := Coder(world.model))
        async with serving(coder.app) as url, serving(world.provider.app) as world.provider_url:
            world.env["ANTHROPIC_BASE_URL"] = url
            world.home.mkdir(mode=0o700)
            (world.home / "runtimes").symlink_to(RUNTIMES)
            await world.cli("vault", "add", "openai", "--upstream", url, stdin=KEY)
            await world.start(user_messages_per_minute=600)
            await world.claim()
            yield world


async def log_in(world, name, text=""):
    world.provider.reset(access=text)
    (file := world.scratch / "login.json").write_text(json.dumps(FILES[name]))
    where = ("--upstream", f"{world.provider_url}/api", "--token-url", f"{world.provider_url}/token")
    await world.cli("runtimes", "login", name, "-" if text else file, *where, stdin=text)


async def post(world, socket, path, headers=None):
    connector = aiohttp.UnixConnector(str(world.home / f"run/vault/{socket}.sock"))
    async with aiohttp.ClientSession(connector=connector) as session:
        return await (await session.post(f"http://vault/{path}", data=b"{}", headers=headers)).text()


@pytest.mark.parametrize(
    ("name", "header", "value"), [("claude", "anthropic-beta", "oauth-"), ("codex", "chatgpt-account-id", "account-7")]
)
async def test_the_admins_runtime_uses_the_login_which_is_refreshed_across_a_restart(relay, name, header, value):
    await log_in(relay, name)
    assert json.loads(await relay.cli("runtimes", "status", "--json"))["runtimes"][name]["login"]
    await relay.exchange(ADMIN, f"/runtime {name}", f"with {name}")
    seen, provider = await relay.shell(ADMIN, "env"), relay.provider
    assert len(provider.calls) == 2 and all(value in each[header] for each in provider.calls)
    assert {kind for kind, _ in provider.grants} == {"application/json"}

    await relay.restart()
    await relay.converse(ADMIN)
    assert len(provider.calls) == 3
    for token in (OLD, FIRST, provider.refresh, provider.access):
        assert token not in seen and token.encode() not in relay.stored()

    await relay.exchange(user := relay.new_user(), f"/runtime {name}", f"with {name}")
    await relay.converse(user)
    assert len(provider.calls) == 3, "another person's turn is paid by the API key"

    provider.refresh = "ended"
    await relay.exchange(ADMIN, "Hello again", f"relayctl runtimes login {name}")
    await relay.cli("runtimes", "logout", name)
    assert "has no login" in await post(relay, "model", f"login:{name}/responses")


async def test_a_long_lived_token_needs_no_refresh(relay):
    await log_in(relay, "claude", "sk-ant-oat01-long-lived")
    await relay.exchange(ADMIN, "/runtime claude", "with claude")
    await relay.converse(ADMIN)
    assert relay.provider.calls and not relay.provider.grants


async def test_nothing_but_its_own_routes_on_the_model_socket_gets_a_login(relay):
    await log_in(relay, "grok")
    assert "only for responses" in await post(relay, "model", "login:grok/messages")
    assert "not one of the providers" in await post(relay, "model", "grok/chat/completions")
    asking = {http.URL_HEADER: "https://grok/responses", http.TIER_HEADER: "FULL_ACCESS", http.OWNER_HEADER: "login"}
    assert "only for its own runtime" in await post(relay, "proxy", "", asking)
    await relay.exchange(ADMIN, "/runtime builtin", "with builtin")
    await relay.exchange(ADMIN, "/model login:grok/grok-4", "PROVIDER/MODEL")
    assert "grok" not in json.dumps((await relay.converse(ADMIN)).requests[0]["system"])
    assert not relay.provider.grants

    assert (await post(relay, "model", "login:grok/chat/completions")).startswith("you sent ***")
    assert relay.provider.grants == [("application/x-www-form-urlencoded", "client-7")]
    assert relay.provider.calls[0]["X-XAI-Token-Auth"] == "xai-grok-cli"


@pytest.mark.parametrize("text", ["", "[]", '{"OPENAI_API_KEY": "sk-plain-key", "tokens": null}', "sk-ant-oat01-other"])
async def test_what_is_no_login_is_refused_without_being_shown(world, text):
    said = await world.cli("runtimes", "login", "codex", "-", stdin=text, fails=1)
    assert "~/.codex/auth.json" in said and "sk-" not in said
