"""Who gets to the pages: only a browser that has used a one-time link.

Anything on this machine can connect, and so can any page in the owner's browser. So loopback proves nothing, and no
body is read until the cookie is known. Links and sessions are in memory only: a restart ends them.
"""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sidecar.errors import CodedError

from . import pages
from .limits import Rate, body_of, caller, replay

LINK_MINUTES, SESSION_HOURS, MOST_FAILURES = 10, 12, 10
LOCAL = ("localhost", "127.0.0.1")
HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


@dataclass
class Session:
    ends: float
    csrf: str = field(default_factory=secrets.token_urlsafe)
    outcome: pages.Outcome | None = None  # of the last form, until a page has shown it
    notes: dict[str, Any] = field(default_factory=dict)


class Door:
    def __init__(
        self,
        app: ASGIApp,
        how: str,
        hosts: Collection[str] = (),
        minutes: float = LINK_MINUTES,
        entered: Callable[..., None] | None = None,
    ) -> None:
        """`how` says how to get a link, `hosts` are our names besides loopback's, and a link lasts `minutes`."""
        self._app, self._how, self._hosts, self._minutes = app, how, {*LOCAL, *hosts}, minutes
        self._codes, self._sessions = dict[bytes, float](), dict[bytes, Session]()
        self._failures, self._entered = Rate(MOST_FAILURES, "wrong links"), entered

    def link(self, origin: str) -> str:
        self._codes[_digest(code := secrets.token_urlsafe(24))] = time.time() + 60 * self._minutes
        return f"{origin}/enter?code={code}"

    def redeem(self, code: str) -> bool:
        return self._codes.pop(_digest(code), 0) >= time.time()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *((k.encode(), v.encode()) for k, v in HEADERS.items())]
            await send(message)

        request = Request(scope, receive)
        try:
            answer = await self._admit(request)
        except CodedError as error:
            answer = await pages.refusal(request, error)
        except ClientDisconnect:
            return
        await answer(scope, replay(scope.get("body", b""), receive), guarded)

    async def _admit(self, request: Request) -> ASGIApp:
        host, path, reads = request.headers.get("Host", "").lower(), request.scope["path"], request.method == "GET"
        if re.sub(r":[0-9]{1,5}$", "", host) not in self._hosts:
            raise CodedError("forbidden", f"This page answers only at {', '.join(sorted(self._hosts))}.")
        if request.headers.get("Origin", ours := f"{request.scope['scheme']}://{host}") != ours:
            raise CodedError("forbidden", "That request came from another site.")
        if reads and path.startswith("/static/"):
            return self._app
        if reads and path == "/enter":
            return self._enter(request)
        session = self._sessions.get(key := _digest(request.cookies.get(_cookie(request), "")))
        if not session or session.ends < time.time():
            raise CodedError("unauthorized", f"You are not signed in. {self._how}")
        if not reads:
            await _read_form(request, session)
        if not reads and path == "/leave":
            del self._sessions[key]
            (response := RedirectResponse("/", 303)).delete_cookie(_cookie(request))
            return response
        request.scope["visitor"] = session
        return self._app

    def _enter(self, request: Request) -> Response:
        """A right link always works, so that nobody can lock the owner out. It is far too long to guess."""
        now = time.time()
        if not self.redeem(request.query_params.get("code", "")):
            self._failures.count(caller(request))
            raise CodedError("unauthorized", f"That link is used, too old or wrong. {self._how}")
        if self._entered:
            self._entered(address=caller(request))
        self._sessions = {key: each for key, each in self._sessions.items() if each.ends > now}
        self._sessions[_digest(secret := secrets.token_urlsafe())] = Session(now + 3600 * SESSION_HOURS)
        response, secure = RedirectResponse("/", 303), request.scope["scheme"] == "https"
        response.set_cookie(_cookie(request), secret, httponly=True, samesite="lax", secure=secure)
        return response


async def _read_form(request: Request, session: Session) -> None:
    body = request.scope["body"] = await body_of(request)
    try:
        form = await Request(request.scope, replay(body, request.receive)).form(max_part_size=len(body), max_files=1)
    except HTTPException as error:
        raise CodedError("malformed", f"That is not a form: {error.detail}") from error
    if not hmac.compare_digest(_digest(str(form.get("_csrf"))), _digest(session.csrf)):
        raise CodedError("forbidden", "That form is not from this session. Load its page again.")
    request.scope["form"] = form


def _cookie(request: Request) -> str:
    """Browsers keep cookies by host alone, and two tunnels to two relays share one."""
    return f"relayctl-{request.headers['Host'].partition(':')[2]}"


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
