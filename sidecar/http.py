"""What the gate and the vault agree on when they pass a request along."""

from collections.abc import AsyncIterable, Mapping

from aiohttp import ClientError, web
from multidict import CIMultiDict

URL_HEADER = "X-Relay-Url"
OWNER_HEADER = "X-Relay-Owner"  # whose credential for that host to add; absent for none
REFUSAL_HEADER = "X-Relay-Refusal"  # this reply is ours, not the server's
ONE_HOP = {"connection", "expect", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}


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
