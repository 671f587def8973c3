"""Starts the real services in a temporary home. All that they talk to is one server of ours, on loopback."""

import asyncio
import contextlib
import json
import os
import secrets
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from aiohttp import web

from relay.cli.env_file import OURS
from relay.installing.folders import PACKAGES
from relay.sandbox.backends import native
from relay.settings import Settings
from relay.settings.runtimes import OWN_LOOP
from sidecar.errors import SetupError
from sidecar.home import Home
from sidecar.providers import PROVIDERS
from sidecar.sealed import SealedStore
from vault.credential import Credential, Kind
from vault.keeper import Keeper

from . import inside
from .model import Model
from .telegram import Said, Telegram

OWNER, MEMBER, OTHER_MEMBER, STRANGER = 2, 3, 4, 5  # no Telegram account has so low an id, and 1 is the persona
SERVICE = "api.example.org"
MODELS = {"messages": "claude-sonnet-5-6", "responses": "openai/gpt-5.5", "chat": "groq/script"}


class Stage:
    def __init__(self, home: Home) -> None:
        self.home, self.telegram, self.model = home, Telegram(), Model()
        self.real_home, self.runtime = Home.from_environment(), OWN_LOOP
        self.url, self.log = "", home.root / "log"
        self.secret, self.model_key, self.bot_token = (
            secrets.token_hex(12),
            secrets.token_hex(12),
            f"9:{secrets.token_hex(16)}",
        )
        self.visits: list[tuple[str, str, bool]] = []  # to the service: method, path, and whether with the secret
        self._relay: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        os.environ["RELAY_RUNTIME"] = self.runtime
        with self.log.open("ab") as log:
            self._relay = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", "relay.supervisor", stdin=asyncio.subprocess.DEVNULL, stderr=log
            )

    async def stop(self, power_cut: bool = False) -> None:
        """The services are killed with their supervisor."""
        if self._relay and self._relay.returncode is None:
            self._relay.kill() if power_cut else self._relay.terminate()
            await self._relay.wait()

    async def hear(self, chat: int, since: int) -> tuple[Said, int]:
        assert self._relay
        hearing, ended = (
            asyncio.create_task(self.telegram.next_said(chat, since)),
            asyncio.create_task(self._relay.wait()),
        )
        try:
            await asyncio.wait([hearing, ended], return_when=asyncio.FIRST_COMPLETED)
            if not hearing.done():
                raise SetupError(f"The relay stopped: {self.log.read_text().strip()[-500:]}")
            return hearing.result()
        finally:
            hearing.cancel()
            ended.cancel()

    async def exchange(self, user: int, text: str) -> tuple[Said, int]:
        since = len(self.telegram.said)
        self.telegram.type(user, text)
        return await self.hear(user, since)

    async def serve(self, request: web.Request) -> web.Response:
        sent = request.headers.get("Authorization", "")
        self.visits.append((request.method, request.path.removeprefix("/api"), self.secret in sent))
        return web.json_response({"method": request.method, "you_sent": sent})


@contextlib.asynccontextmanager
async def open_own_stage(runtime: str) -> AsyncIterator[Stage]:
    """With this install's kind of sandbox and its runtimes. Without a name, the configured one answers."""
    settings = Settings.load(home := Home.from_environment())
    if (runtime := runtime or settings.runtime) not in (names := [OWN_LOOP, *settings.runtimes]):
        raise SetupError(f"Choose one of the runtimes {', '.join(names)}.")
    if runtime in PACKAGES:
        await inside.need_installed(runtime, home, settings)
    async with open_stage(settings, runtime) as stage:
        yield stage


@contextlib.asynccontextmanager
async def open_stage(like: Settings | None = None, runtime: str = OWN_LOOP) -> AsyncIterator[Stage]:
    async with contextlib.AsyncExitStack() as stack:
        stage = Stage(home := Home(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="relayctl-")))))
        stage.runtime, sandbox = runtime, like.sandbox if like else "bubblewrap"
        if like and like.in_containers:
            (home.folder("run") / "launcher").symlink_to(stage.real_home.socket("launcher", "launch").parent)
        else:
            native(home).check()
            (home.root / "runtimes").symlink_to(stage.real_home.root / "runtimes")
        stage.url = await stack.enter_async_context(_listen(stage))
        _set_environment(stage, claim := secrets.token_hex(16), sandbox)
        service = Credential(host=SERVICE, kind=Kind.BEARER, secret=stage.secret, upstream=f"{stage.url}/api")
        (keeper := Keeper(SealedStore(home, "vault"))).add(service)
        if like and runtime != OWN_LOOP:
            chosen = like.runtimes[runtime]
            entry = chosen.model_dump() | {"model": MODELS[chosen.formats[0]]}
            os.environ["RELAY_RUNTIMES"] = json.dumps({runtime: entry})
            for host in (PROVIDERS[name].host for name in ("openai", "groq")):
                keeper.add(Credential(host=host, kind=Kind.BEARER, secret=stage.model_key, upstream=stage.url))
        stack.push_async_callback(stage.stop)
        await stage.start()
        await stage.exchange(OWNER, f"/claim {claim}")
        yield stage


def _set_environment(stage: Stage, claim: str, sandbox: str) -> None:
    """None of the owner's own tokens, keys or addresses may reach these services."""
    for name in [name for name in os.environ if name.startswith(OURS)]:
        del os.environ[name]
    os.environ.update(
        RELAY_HOME=str(stage.home.root),
        RELAY_SANDBOX=sandbox,
        RELAY_VAULT_KEY=secrets.token_hex(16),
        RELAY_TOTP_KEY=secrets.token_hex(16),
        RELAY_CLAIM_SECRET=claim,
        RELAY_ALLOWED_USERS=f"{MEMBER},{OTHER_MEMBER}",
        RELAY_DEFAULT_TIER="WRITE_LOCAL",
        TELEGRAM_API_URL=stage.url,
        TELEGRAM_BOT_TOKEN=stage.bot_token,
        ANTHROPIC_BASE_URL=stage.url,
        ANTHROPIC_API_KEY=stage.model_key,
    )


@contextlib.asynccontextmanager
async def _listen(stage: Stage) -> AsyncIterator[str]:
    app = web.Application(client_max_size=64 << 20)
    app.router.add_post("/bot{token}/{method}", stage.telegram.call)
    for route in ("/v1/messages", "/v1/responses", "/openai/v1/chat/completions"):
        app.router.add_post(route, stage.model.answer)
    app.router.add_post("/v1/messages/count_tokens", stage.model.count_tokens)
    app.router.add_route("*", "/api/{path:.*}", stage.serve)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
