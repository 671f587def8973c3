"""Serves any tables of actions by the provider contract.

An action raises `RefusedError` when nothing was done. Any other failure is a 5xx: a write's outcome is unknown.
"""

import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any

import aiohttp
from aiohttp import web
from pydantic import BaseModel, ValidationError

from sidecar import health, rpc, service
from sidecar.approvals import Checker
from sidecar.contract import ACTOR_HEADER, TOKEN_HEADER, Call
from sidecar.errors import CodedError, PlainError, RefusedError, wrong_arguments
from sidecar.home import Home

from .context import ChallengeError, Context
from .table import Action, Params, Table

log = logging.getLogger(__name__)
Json = dict[str, Any]
Own = Callable[..., Awaitable[Any]]
LARGEST = 1 << 20


class Asked(BaseModel):
    service: str
    action: str = ""
    params: Json = {}
    challengeId: str = ""  # noqa: N815
    code: str = ""


class Host:
    def __init__(self, name: str, tables: list[Table], key: str, vault: aiohttp.ClientSession | None) -> None:
        self._name, self._tables, self._vault = name, {each.service: each for each in tables}, vault
        self._started_at = time.time()
        self._checker = Checker(key, self._started_at) if key else None
        self.app = web.Application(client_max_size=LARGEST)
        self.app.router.add_get("/v1/health", self._health)
        self.app.router.add_get("/v1/schema", self._schema)
        for path, work in {"prepare": self._prepare, "fetch": self._fetch, "challenge/respond": self._respond}.items():
            self.app.router.add_post(f"/v1/{path}", partial(self._answer, work))

    def offer(self, path: str, work: Own) -> None:
        """For the relay itself. It is in no schema, so no model can call it."""

        async def answer(context: Context, asked: Asked, _: str) -> Json:
            return {"data": await work(context, **asked.params)}

        self.app.router.add_post(f"/v1/{path}", partial(self._answer, answer))

    async def _health(self, _: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def _schema(self, _: web.Request) -> web.Response:
        services = [
            {"id": name, "actions": [each.described(action) for action, each in table.actions.items()]}
            for name, table in self._tables.items()
        ]
        return web.json_response({"services": services, "prepares": True})

    async def _answer(
        self, work: Callable[[Context, Asked, str], Awaitable[Json]], request: web.Request
    ) -> web.Response:
        if not (actor := request.headers.get(ACTOR_HEADER)):
            return _error(401, "The request names no actor.")
        try:
            asked = Asked.model_validate_json(await request.read())
            answer = await work(Context(actor, self._vault), asked, request.headers.get(TOKEN_HEADER, ""))
        except ValidationError as error:
            return _error(400, wrong_arguments(error.errors()))
        except CodedError as error:
            return _error(400, str(error), errorCode=error.code, details=error.details)
        except ChallengeError as error:
            challenge = {"id": error.challenge, "hint": str(error)}
            return web.json_response({"status": "challenge_pending", "challenge": challenge}, status=202)
        except PlainError as error:
            return _error(400 if isinstance(error, RefusedError) else 502, str(error))
        except Exception:
            log.exception("%s failed.", request.path)
            return _error(500, f"The {self._name} sidecar failed. Its log says why.")
        return web.json_response({"status": "ok"} | answer)

    async def _prepare(self, context: Context, asked: Asked, _: str) -> Json:
        action, given = self._find(asked)
        if not action.card:
            return {}
        card = await action.card(context, given)
        params = (card.params or given).model_dump(mode="json", exclude_defaults=True)
        return {"card": {"title": card.title, "text": card.text, "place": card.place, "params": params}}

    async def _fetch(self, context: Context, asked: Asked, token: str) -> Json:
        action, given = self._find(asked)
        if action.effect != "read":
            self._checker = self._checker or Checker(await context.public_key(), self._started_at)
            context.call = Call(context.actor, self._name, asked.service, asked.action, asked.params)
            self._checker.spend(token, context.call)
            context.token = token
        try:
            return {"data": await action.run(context, given), "attachments": context.attachments}
        except ValidationError as error:  # of what the action got back, so it must not pass for wrong arguments
            raise RuntimeError(f"{asked.service} {asked.action}") from error

    async def _respond(self, context: Context, asked: Asked, _: str) -> Json:
        if not ((table := self._tables.get(asked.service)) and table.respond):
            raise RefusedError(f"{asked.service} takes no codes.")
        return {"message": await table.respond(context, asked.challengeId, asked.code)}

    def _find(self, asked: Asked) -> tuple[Action, Params]:
        if not ((table := self._tables.get(asked.service)) and (action := table.actions.get(asked.action))):
            raise RefusedError(f"{self._name} has no action {asked.service} {asked.action}.")
        return action, action.params.model_validate(asked.params)


def serve(name: str, *tables: Table, port: int, key: str) -> None:
    """For a sidecar of your own, on loopback. `key` is what `relayctl providers key` prints."""
    web.run_app(Host(name, list(tables), key or "none", None).app, host="127.0.0.1", port=port, access_log=None)


def run(name: str, *tables: Table) -> None:
    """For one of ours, which has sockets and no network."""
    service.run(name, lambda home: keep(home, name, list(tables)))


async def keep(
    home: Home, name: str, tables: list[Table], routes: Iterable[web.RouteDef] = (), own: dict[str, Own] | None = None
) -> None:
    connector = aiohttp.UnixConnector(str(home.socket(name, "out")), limit=0)
    async with aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar()) as vault:
        (host := Host(name, tables, "", vault)).app.add_routes(routes)
        for path, work in (own or {}).items():
            host.offer(path, work)
        await (runner := web.AppRunner(host.app, access_log=None)).setup()
        await web.SockSite(runner, rpc.bind(home.socket(name, "serve"))).start()
        await health.report(home, name)


def _error(status: int, message: str, **more: Any) -> web.Response:
    return web.json_response({"status": "error", "error": message, **more}, status=status)
