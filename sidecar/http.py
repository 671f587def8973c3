"""What the gate and the vault agree on when they pass a request along."""

import asyncio
import contextlib
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from pathlib import Path

from aiohttp import ClientError, web
from multidict import CIMultiDict

from . import rpc

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
URL_HEADER = "X-Relay-Url"
OWNER_HEADER = "X-Relay-Owner"  # whose credential for that host to add; absent for none
REFUSAL_HEADER = "X-Relay-Refusal"  # this reply is ours, not the server's
ONE_HOP = {"connection", "expect", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}


def server(handler: Handler) -> web.Server:
    """It leaves a body as it came, and drops the work on a request whose sender has gone."""
    return web.Server(handler, handler_cancellation=True, access_log=None, auto_decompress=False)


async def serve(path: Path, handler: Handler) -> None:
    loop = asyncio.get_running_loop()
    with contextlib.closing(await loop.create_unix_server(server(handler), sock=rpc.bind(path), backlog=1024)):
        await asyncio.Future()


def end_to_end(headers: Mapping[str, str], without: frozenset[str] = frozenset()) -> CIMultiDict[str]:
    """The headers that a proxy passes on. Nobody outside gets to set one of ours."""
    return CIMultiDict(
        (name, value)
        for name, value in headers.items()
        if (lower := name.lower()) not in ONE_HOP
        and lower not in without
        and not lower.startswith(("proxy-", "x-relay-"))
    )


def refusal(status: int, reason: object) -> web.Response:
    response = web.Response(status=status, text=f"relayctl: {reason}\n", headers={REFUSAL_HEADER: "1"})
    response.force_close()
    return response


async def pass_on(
    request: web.BaseRequest, status: int, headers: Mapping[str, str], body: AsyncIterable[bytes]
) -> web.StreamResponse:
    response = web.StreamResponse(status=status, headers=headers)
    try:
        await response.prepare(request)
        async for chunk in body:
            await response.write(chunk)
        await response.write_eof()
    except (ClientError, OSError):
        if request.transport:  # a reply that was cut short must not look whole
            request.transport.close()
    return response
