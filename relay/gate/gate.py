"""Where a sandbox's connections end. It ends their TLS, and parses each request on them.

Hostile input: every byte of every connection.
Never: dials anything, or passes on bytes that it has not parsed.
"""

import asyncio
import contextlib
import re
import socket
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import aiohttp
from aiohttp import web
from yarl import URL

from agent_runner.channel import LARGEST_FRAME, Stream, splice
from agent_runner.environment import PROXY_PORT
from relay.identity import Turn
from relay.sandbox.occupancy import Occupancy
from sidecar import http
from sidecar.contract import ACTOR_HEADER, TOKEN_HEADER
from sidecar.errors import PlainError, RefusedError
from sidecar.hosts import parse_url

from . import mirrors
from .body import Body
from .known_urls import urls_in
from .route import Outgoing, Route
from .way_out import WayOut

if TYPE_CHECKING:
    from .certificates import Authority

OWN_NAMES = ("relay", "localhost", "127.0.0.1")
CONNECT = re.compile(rb"CONNECT ([!-~]{1,260}) HTTP/1\.[01]\r\n")
LONGEST_HEAD, MOST_HELD, MOST_SCANNED = 16 << 10, 512 << 20, 1 << 20
NOT_PASSED_ON = frozenset({"content-length", "accept-encoding", ACTOR_HEADER.lower(), TOKEN_HEADER.lower()})
TLS_HANDSHAKE = b"\x16"
OwnHost = Callable[[str, Outgoing, web.BaseRequest], Awaitable[web.StreamResponse]]


class Gate:
    def __init__(self, way_out: WayOut, occupancy: Occupancy, spool: Path) -> None:
        self._way_out, self._occupancy, self._spool = way_out, occupancy, spool
        self._held: Counter[str] = Counter()  # bytes of request bodies, by sandbox
        self.own_hosts: dict[str, OwnHost] = {}  # answered by the relay itself, so nothing leaves

    def authority(self) -> str:
        return self._authority.certificate

    async def serve(self, sandbox: str, stream: Stream) -> None:
        with contextlib.suppress(OSError, RefusedError):
            tunnel, first = await _open_tunnel(stream)
            context = self._authority.context(tunnel.raw_host) if tunnel and tunnel.scheme == "https" else None
            server = http.server(partial(self._handle, sandbox, tunnel))
            ours, theirs = socket.socketpair()
            reader, writer = await asyncio.open_unix_connection(sock=theirs, limit=LARGEST_FRAME)
            writer.write(first)
            accepting = asyncio.get_running_loop().connect_accepted_socket(server, ours, ssl=context)
            await asyncio.gather(accepting, splice(stream, reader, writer))

    @cached_property
    def _authority(self) -> "Authority":
        from .certificates import Authority

        return Authority()

    async def _handle(self, sandbox: str, tunnel: URL | None, request: web.BaseRequest) -> web.StreamResponse:
        body = Body(self._spool)
        try:
            url = _destination(request, tunnel)
            await self._hold(sandbox, request, body)
            outgoing = Outgoing(request.method, url, http.end_to_end(request.headers, NOT_PASSED_ON), body)
            if own := self.own_hosts.get(url.raw_host or ""):
                return await own(sandbox, outgoing, request)
            workspace = (turn := self._turn_in(sandbox)).person.workspace
            way = await self._way_out.permit(turn, workspace, outgoing)
            async with self._way_out.send(turn, workspace, outgoing, way) as reply:
                chunks = self._read(turn, outgoing, way, reply)
                return await http.pass_on(request, reply.status, http.end_to_end(reply.headers), chunks)
        except PlainError as error:
            return http.refusal(error)
        finally:
            self._held[sandbox] -= body.size
            body.close()

    def _turn_in(self, sandbox: str) -> Turn:
        if not (turn := self._occupancy.turn_in(sandbox)):
            raise RefusedError("No turn is running in this workspace, so nothing may leave it. Send a message.")
        return turn

    async def _hold(self, sandbox: str, request: web.BaseRequest, body: Body) -> None:
        self._turn_in(sandbox)
        self._refuse_past_limit(sandbox, request.content_length or 0)
        if "Expect" in request.headers and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        async for chunk in request.content.iter_any():
            self._refuse_past_limit(sandbox, len(chunk))
            self._held[sandbox] += len(chunk)
            body.add(chunk)

    def _refuse_past_limit(self, sandbox: str, more: int) -> None:
        if self._held[sandbox] + more > MOST_HELD:
            raise RefusedError(f"Request bodies may be {MOST_HELD >> 20} MiB at most, together. Send it in parts.")

    def _read(self, turn: Turn, request: Outgoing, way: Route, reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        """The reply's body. Where it leads, and the addresses in its text, become known."""
        learn = partial(self._way_out.learn, turn, request, way)
        learn(http.redirects(request.url, reply.headers))

        async def scanned() -> AsyncIterator[bytes]:
            start = bytearray()
            async for chunk in reply.content.iter_any():
                start += chunk[: MOST_SCANNED - len(start)]
                yield chunk
            learn(list(urls_in(start.decode(errors="replace"))))

        worth_scanning = http.is_text(reply.content_type) and not mirrors.is_package(request.url)
        return scanned() if worth_scanning else reply.content.iter_any()


async def _open_tunnel(stream: Stream) -> tuple[URL | None, bytes]:
    """Answers a CONNECT, if that is how the connection starts. Returns its origin, and the first bytes to parse."""
    head = b""
    while b"\r\n\r\n" not in head and len(head) < LONGEST_HEAD and (data := await stream.read()):
        head += data
    if not (found := CONNECT.match(head)):
        return None, head
    await stream.write(b"HTTP/1.1 200 OK\r\n\r\n")
    first = head.partition(b"\r\n\r\n")[2] or await stream.read()
    return parse_url(f"{'https' if first[:1] == TLS_HANDSHAKE else 'http'}://{found[1].decode()}").origin(), first


def _destination(request: web.BaseRequest, tunnel: URL | None) -> URL:
    """The Host header is never believed."""
    if request.method == "CONNECT" or request.headers.get("Upgrade", "").lower() == "websocket":
        raise RefusedError("Only plain HTTP and HTTPS requests pass: no WebSocket, and no other protocol.")
    target = request.raw_path
    url = parse_url(f"{tunnel or f'http://relay:{PROXY_PORT}'}{target}" if target.startswith("/") else target)
    if url.raw_host in OWN_NAMES and url.port == PROXY_PORT:
        return parse_url(url.raw_path_qs.lstrip("/"))
    return url
