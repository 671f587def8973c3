"""What the gate and the vault agree on when they pass a request along."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from pathlib import Path
from urllib.parse import urljoin

from aiohttp import ClientError, web
from aiohttp.http import HttpProcessingError
from multidict import CIMultiDict
from yarl import URL

from . import rpc
from .errors import PlainError, UnreachableError

log = logging.getLogger(__name__)
# A malformed request has had its 400. Logging it too would let a sandbox fill the log.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))

BUFFER, UNREACHABLE = 1 << 19, 502
Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
URL_HEADER = "X-Relay-Url"
OWNER_HEADER = "X-Relay-Owner"  # whose credential for that host to add; absent for none
TIER_HEADER = "X-Relay-Tier"  # whose listed private hosts it may reach; absent for none
REFUSAL_HEADER = "X-Relay-Refusal"  # this reply is ours, not the server's
ONE_HOP = {"connection", "expect", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}
# With one of these, a server would do something other than what the policy saw.
OVERRIDES = {"x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url"}


def server(handler: Handler) -> web.Server:
    """It leaves a body as it came, and drops the work on a request whose sender has gone."""
    return web.Server(
        handler, handler_cancellation=True, access_log=None, auto_decompress=False, logger=log, read_bufsize=BUFFER
    )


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
        and lower not in OVERRIDES
        and lower not in without
        and not lower.startswith(("proxy-", "x-relay-"))
    )


def refusal(error: PlainError) -> web.Response:
    status = UNREACHABLE if isinstance(error, UnreachableError) else 403
    response = web.Response(status=status, text=f"relayctl: {error}\n", headers={REFUSAL_HEADER: "1"})
    response.force_close()
    return response


def reason_in(refusal_text: str) -> str:
    return refusal_text.removeprefix("relayctl: ").strip()


def is_text(content_type: str) -> bool:
    return content_type.startswith("text/") or content_type.endswith(("json", "xml", "javascript", "yaml"))


def redirects(url: URL, headers: Mapping[str, str]) -> list[str]:
    """Where a reply points to, if anywhere."""
    try:
        return [urljoin(str(url), headers["Location"])]
    except (KeyError, ValueError):
        return []


async def read_up_to(chunks: AsyncIterable[bytes], largest: int) -> tuple[bytes, bool]:
    """The start of a body, and whether there was more."""
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > largest:
            return bytes(content[:largest]), True
    return bytes(content), False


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
