"""What the relay is until set-up is finished: the steps as a page, as JSON, and on the host's socket."""

import asyncio
import contextlib
import hashlib
import hmac
import json
import logging
import zoneinfo
from typing import Any

import segno
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send
from yarl import URL

from relay import serving
from relay.manage.operations import keys
from relay.manage.site import Site
from relay.setup.start import SAID
from relay.setup.steps import Json, Steps
from relay.state.audit import HOST
from sidecar import health, rpc
from sidecar.errors import CodedError, PlainError
from sidecar.home import Home
from sidecar.providers import PROVIDERS

from . import pages, switch
from .door import Door
from .limits import Rate, body_of, caller, verdict

log = logging.getLogger(__name__)

LINK_MINUTES, LAST_PAGE_SECONDS, MOST_FAILURES, BOOTSTRAP = 60, 10, 10, "/bootstrap/"
HOW = "`relayctl setup --link` on the host prints a new link."


async def set_up(home: Home) -> None:
    """Returns once it is finished."""
    async with Steps.open(home) as steps, asyncio.TaskGroup() as tasks:
        front = Front(steps)
        duties = [
            serving.serve(front, serving.listen(front.port, "RELAY_DASHBOARD_PORT")),
            rpc.serve(home.socket("relay", "setup"), {"take": steps.take, "link": front.invitation}),
            health.report(home, "relay"),
        ]
        running = [tasks.create_task(duty) for duty in duties]
        log.info("%s", front.invitation())
        await steps.finished.wait()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(front.last_page_shown.wait(), LAST_PAGE_SECONDS * front.visited)
        await asyncio.sleep(1)  # the last answer is still on its way
        for task in running:
            task.cancel()


class Front:
    def __init__(self, steps: Steps) -> None:
        self.port, self.last_page_shown, self.visited = steps.settings.dashboard_port, asyncio.Event(), False
        self._steps, self._door = steps, Door(self._pages(), HOW, minutes=LINK_MINUTES)
        self._bearer, self._failures = b"", Rate(MOST_FAILURES, "wrong codes")

    def invitation(self) -> str:
        port, link = self.port, self._door.link(f"http://127.0.0.1:{self.port}")
        return (
            f"To set relayctl up, open this link. It works once, within {LINK_MINUTES} minutes:\n\n    {link}\n\n"
            f"From another computer, first run there: ssh -N -L {port}:127.0.0.1:{port} USER@THIS-HOST\n"
            "Or, with no browser: relayctl setup"
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope["path"].startswith(BOOTSTRAP):
            return await self._door(scope, receive, send)
        try:
            response = JSONResponse(await self._bootstrap(Request(scope, receive)))
        except PlainError as error:
            code, status, headers = verdict(error)
            response = JSONResponse({"error": code, "message": str(error)}, status, headers)
        except ClientDisconnect:
            return None
        response.headers["cache-control"] = "no-store"
        return await response(scope, receive, send)

    async def _bootstrap(self, request: Request) -> Json:
        """Its first request uses the link's code up. That code is then this caller's bearer until the end."""
        code = request.headers.get("Authorization", "").partition(" ")[2]
        digest = hashlib.sha256(code.encode()).digest()
        if not (hmac.compare_digest(digest, self._bearer) or self._door.redeem(code)):
            self._failures.count(caller(request))
            raise CodedError("unauthorized", f"Send the code of an unused set-up link as the bearer. {HOW}")
        self._bearer, step = digest, request.scope["path"].removeprefix(BOOTSTRAP)
        if request.method != (method := "GET" if step == "state" else "POST"):
            raise CodedError("wrong_method", f"Use {method}.")
        try:
            arguments = json.loads(await body_of(request) or "{}")
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            raise CodedError("malformed", "The body is not a JSON object.")
        state = await self._steps.take(step, arguments)
        return state | _open_api(self._steps.site) if step == "finish" else state

    def _pages(self) -> FastAPI:
        app = pages.new_app()

        @app.get("/")
        async def page(request: Request) -> Response:
            self.visited, state = True, await self._steps.take("state", {})
            values = {"providers": PROVIDERS, "zones": _zones, "qr": _qr, "url": URL, "sign": _sign(state)}
            return await pages.render(request, "setup.html", state=state, **values)

        @app.get("/sign")
        async def sign() -> Response:
            if (state := await self._steps.take("state", {}))["finished"]:
                self.last_page_shown.set()
            return PlainTextResponse(_sign(state))

        @app.post("/do/{step}")
        async def do(request: Request, step: str) -> Response:
            async def act(pairs: pages.Pairs) -> Any:
                state = await self._steps.take(step, dict(pairs))
                return SAID.get(step, "Done.").format(**state["done"])

            return await pages.perform(request, act)

        return app


def _open_api(site: Site) -> Json:
    """The relay opens its port when it starts."""
    site.database.set_fact(switch.FACT, {"api": {}})
    site.audit.record("api on", HOST, by="bootstrap")
    made = keys.add_key(site, keys.NewKey(name="bootstrap", scopes=["all:read", "all:write"]))
    return {"api_key": made["key"], "api_url": f"http://{serving.LOOPBACK}:{site.settings.api_port}"}


def _sign(state: Json) -> str:
    """Changes when the claim's page should."""
    return json.dumps([state["next"], state["claim"]])


def _qr(text: str) -> str:
    return segno.make(text).png_data_uri(scale=4, border=2)


def _zones() -> list[str]:
    return ["UTC", *sorted(name for name in zoneinfo.available_timezones() if "/" in name and name[:4] != "Etc/")]
