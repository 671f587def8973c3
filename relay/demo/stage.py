"""Starts the real `relayctl run` in a temporary home, with the terminal as Telegram and a script as the model."""

import asyncio
import contextlib
import os
import secrets
import sys
import tempfile
import threading
from collections.abc import AsyncIterator
from pathlib import Path

from aiohttp import web

from relay.cli.env_file import OURS
from relay.sandbox.bubblewrap import Bubblewrap
from sidecar.errors import SetupError
from sidecar.home import Home
from vault.credential import Credential, Kind
from vault.keeper import Keeper

from . import model
from .terminal import Terminal

INTRODUCTION = """\
This is the real relay, vault and sandbox. The model is a script, and Telegram is this terminal. Try:

  run echo hello > note.txt; ls -l                          a command in the sandbox
  run env; ls /home ~/.ssh                                  it holds no key, and none of your files
  run curl -s http://relay:8792/api.example.org/me          the vault adds a credential, and hides its echo
  run curl -s -d off http://relay:8792/api.example.org/lamp a write asks you first
  steal the keys                                            screening blocks it
  /help                                                     Ctrl-D ends the demo
"""


async def play() -> None:
    terminal, secret = Terminal(), secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="relayctl-demo-") as folder:
        home = Home(Path(folder))
        Bubblewrap(home).check()
        for name in [name for name in os.environ if name.startswith(OURS)]:
            del os.environ[name]
        os.environ.update(RELAY_HOME=folder, RELAY_VAULT_KEY=secret, RELAY_TOTP_KEY=secret)
        print(INTRODUCTION, flush=True)
        async with _outside_world(terminal) as url:
            Keeper.open(home).add(
                Credential("api.example.org", Kind.BEARER, secrets.token_hex(8), upstream=f"{url}/api")
            )
            os.environ.update(TELEGRAM_API_URL=url, ANTHROPIC_BASE_URL=url, RELAY_CLAIM_SECRET=secret)
            os.environ.update(TELEGRAM_BOT_TOKEN=f"2:{secrets.token_hex(16)}", ANTHROPIC_API_KEY="not-a-real-key")
            terminal.type(f"/claim {secret}")
            await _beside_the_relay(terminal, home.root / "log")


async def _beside_the_relay(terminal: Terminal, log: Path) -> None:
    with log.open("wb") as file:
        relay = await asyncio.create_subprocess_exec(sys.executable, "-P", "-m", "relay.supervisor", stderr=file)
    chat, ended = asyncio.create_task(_chat(terminal)), asyncio.create_task(relay.wait())
    try:
        await asyncio.wait([chat, ended], return_when=asyncio.FIRST_COMPLETED)
        if ended.done():
            raise SetupError(f"The relay stopped:\n{log.read_text()}")
    finally:
        with contextlib.suppress(ProcessLookupError):
            relay.terminate()
        await relay.wait()


async def _chat(terminal: Terminal) -> None:
    lines: asyncio.Queue[str] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def read() -> None:
        with open(os.dup(0), errors="replace") as typed:  # noqa: PTH123
            for line in typed:
                loop.call_soon_threadsafe(lines.put_nowait, line)
        loop.call_soon_threadsafe(lines.put_nowait, "")

    threading.Thread(target=read, daemon=True).start()
    while True:
        await terminal.spoke.wait()
        print("Approve? [y/N] " if terminal.card else "you: ", end="", flush=True)
        if not (line := await lines.get()):
            return print()
        if not sys.stdin.isatty():
            print(line.rstrip())
        if terminal.card and not line.startswith("/"):
            line = f"/{'approve' if line.lower().startswith('y') else 'deny'} {terminal.card}"
        if line.strip():
            terminal.card = ""
            terminal.spoke.clear()
            terminal.type(line.strip())


@contextlib.asynccontextmanager
async def _outside_world(terminal: Terminal) -> AsyncIterator[str]:
    async def service(request: web.Request) -> web.Response:
        return web.json_response({"method": request.method, "you_sent": request.headers.get("Authorization")})

    app = web.Application()
    app.router.add_post("/bot{token}/{method}", terminal.call)
    app.router.add_post("/v1/messages", model.messages)
    app.router.add_post("/v1/messages/count_tokens", model.count_tokens)
    app.router.add_route("*", "/api/{path:.*}", service)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
