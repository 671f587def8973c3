"""Parses each request that leaves a sandbox, asks the policy, and hands a clean one to the vault.

Hostile input: every byte of every connection.
Never: dials anything but the vault's socket, or passes on bytes that it has not parsed.
"""

import asyncio
import contextlib
import socket
from functools import partial

import aiohttp
from aiohttp import web
from yarl import URL

from agent_runner.channel import LARGEST_FRAME, Stream, splice
from agent_runner.environment import PROXY_PORT
from relay.identity import Tier
from relay.policy.decide import Deed, Effect
from relay.policy.marks import Marks
from relay.policy.permits import Permits
from relay.sandbox.occupancy import Occupancy
from relay.state.audit import Audit
from sidecar import http
from sidecar.errors import PlainError, RefusedError, UnreachableError
from sidecar.home import Home
from sidecar.hosts import host_of, parse_url

from .body import Body
from .services import Services

OWN_NAMES = ("relay", "localhost", "127.0.0.1")


class Gate:
    def __init__(
        self,
        vault: aiohttp.ClientSession,
        home: Home,
        occupancy: Occupancy,
        services: Services,
        permits: Permits,
        marks: Marks,
        audit: Audit,
    ) -> None:
        self._vault, self._occupancy, self._services, self._permits = vault, occupancy, services, permits
        self._marks, self._audit, self._spool = marks, audit, home.folder("relay")

    @staticmethod
    def connect(home: Home) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.UnixConnector(str(home.socket("vault", "proxy")), limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Content-Type", "User-Agent", "Accept"),
            auto_decompress=False,
            timeout=aiohttp.ClientTimeout(),
        )

    async def serve(self, workspace: str, stream: Stream) -> None:
        server = http.server(partial(self._handle, workspace))
        ours, theirs = socket.socketpair()
        await asyncio.get_running_loop().connect_accepted_socket(server, ours)
        await splice(stream, *await asyncio.open_unix_connection(sock=theirs, limit=LARGEST_FRAME))

    async def _handle(self, workspace: str, request: web.BaseRequest) -> web.StreamResponse:
        try:
            with contextlib.closing(Body(self._spool)) as body:
                return await self._forward(workspace, request, body)
        except PlainError as error:
            return http.refusal(403, error)

    async def _forward(self, workspace: str, request: web.BaseRequest, body: Body) -> web.StreamResponse:
        if not (turn := self._occupancy.turn_in(workspace)):
            raise RefusedError("No turn is running in this workspace, so nothing may leave it.")
        url = _destination(request)
        if request.headers.get("Expect"):
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        await body.take(request.content.iter_any(), request.content_length or 0)
        owner = (await self._services.of(turn.person)).get(host_of(url))
        fetches = request.method in ("GET", "HEAD") and not body.size
        effect = Effect.REACH if not owner else Effect.READ if fetches else Effect.ACT
        deed = Deed(request.method, effect, str(url), Tier.READ_ONLY, body.preview(), body.digest, fetches)
        await self._permits.obtain(deed, turn, workspace)
        headers = http.end_to_end(request.headers, without=frozenset({"content-length"}))
        headers.update({http.URL_HEADER: str(url)} | ({http.OWNER_HEADER: owner} if owner else {}))
        if body.size:
            headers["Content-Length"] = str(body.size)
        self._marks.add(workspace, host_of(url))
        try:
            reply = await self._vault.request(
                request.method,
                "http://vault/",
                headers=headers,
                data=body.chunks() if body.size else None,
                allow_redirects=False,
            )
        except aiohttp.ClientError as error:
            raise UnreachableError("The vault service does not answer.") from error
        async with reply:
            self._audit.record("request", turn.person.id, method=request.method, url=str(url), status=reply.status)
            return await http.pass_on(request, reply.status, http.end_to_end(reply.headers), reply.content.iter_any())


def _destination(request: web.BaseRequest) -> URL:
    if request.method == "CONNECT":
        raise RefusedError(f"Ask for http://relay:{PROXY_PORT}/HOST/PATH instead.")
    target = URL(request.message.path, encoded=True)
    if not target.absolute or (target.host in OWN_NAMES and target.port == PROXY_PORT):
        return parse_url(target.raw_path_qs.lstrip("/"))
    return parse_url(str(target))
