"""Webhooks that start a task, signed as Standard Webhooks or GitHub sign them.

Hostile input: every request. Even a signed body is someone else's text, so it marks its job.
"""

import asyncio
import hashlib
import hmac
import time
from collections.abc import Mapping

from aiohttp import web

from relay.core import Core
from relay.signing import signature
from sidecar.errors import SetupError
from sidecar.sealed import SealedStore

from .runs import Runs, runs
from .tasks import Tasks

LARGEST, LONGEST_SHOWN, MOST_WAITING, TOLERANCE_SECONDS = 1 << 20, 30_000, 20, 300


def delivery_of(secret: str, headers: Mapping[str, str], body: bytes, now: float) -> str | None:
    """What tells a well-signed request from any other. It is taken only from what the signature covers."""
    if claimed := headers.get("X-Hub-Signature-256"):
        expected = f"sha256={hmac.digest(secret.encode(), body, hashlib.sha256).hex()}"
        return expected if claimed.isascii() and hmac.compare_digest(claimed, expected) else None
    name, sent, claims = (headers.get(f"webhook-{part}", "") for part in ("id", "timestamp", "signature"))
    if not (f"{name}{sent}{claims}".isascii() and sent.isdecimal() and abs(float(sent) - now) <= TOLERANCE_SECONDS):
        return None
    expected = signature(secret, name, sent, body)
    return name if name and any(hmac.compare_digest(each, expected) for each in claims.split()) else None


class Hooks:
    def __init__(self, core: Core, tasks: Tasks, stored: Runs) -> None:
        self._core, self._tasks, self._runs = core, tasks, stored
        self._secrets = SealedStore(core.home, "hooks")

    async def serve(self, port: int) -> None:
        """On loopback, for the owner's reverse proxy, which ends TLS."""
        app = web.Application(client_max_size=LARGEST)
        app.router.add_post(r"/hooks/{task:[0-9]{1,12}}", self._receive)
        await (runner := web.AppRunner(app, access_log=None, shutdown_timeout=0.1)).setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
            await asyncio.Future()
        except OSError as error:
            raise SetupError(f"Cannot listen on port {port} ({error.strerror}). Set RELAY_HOOK_PORT.") from error
        finally:
            await runner.cleanup()

    async def _receive(self, request: web.Request) -> web.Response:
        number, body = int(request.match_info["task"]), await request.read()
        secret = self._secrets.entries().get(str(number))
        if not (secret and (delivery := delivery_of(secret, request.headers, body, time.time()))):
            return web.Response(status=401, text="The signature is missing, wrong or too old.\n")
        if not (task := self._tasks.get(number)) or task.when.kind != "webhook" or task.state != "active":
            return web.Response(status=410, text="That task is paused, or gone. See `relayctl cron list`.\n")
        if self._runs.where(runs.c.task == number, runs.c.delivery == delivery):
            return web.Response(text="That one has come before.\n")
        if len(self._runs.open(number)) >= MOST_WAITING:
            return web.Response(status=429, text=f"{MOST_WAITING} runs are waiting.\n", headers={"Retry-After": "60"})
        text = self._core.redactor.redact(body[:LONGEST_SHOWN].decode(errors="replace"))
        given = f"[The webhook's body{', cut short' * (len(body) > LONGEST_SHOWN)}]\n{text}"
        work = task.work.marked_by(["a webhook"])
        run = self._runs.add(task.person, work, time.time(), number, given, delivery=delivery)
        return web.Response(status=202, text=f"Job {run.id}.\n")
