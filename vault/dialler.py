"""An HTTP client that resolves a name once, checks the answer, and dials what it checked."""

import socket
from collections.abc import Callable

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from . import addresses

TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=600)
MakeSocket = Callable[[aiohttp.AddrInfoType], socket.socket]


class CheckingResolver(AbstractResolver):
    def __init__(self, inner: AbstractResolver, private_allowed: bool) -> None:
        self._inner, self._private_allowed = inner, private_allowed

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        answers = await self._inner.resolve(host, port, family)
        for answer in answers:
            addresses.check(host, answer["host"], self._private_allowed)
        return answers

    async def close(self) -> None:
        await self._inner.close()


def open_session(
    private_allowed: bool, resolver: AbstractResolver | None = None, make_socket: MakeSocket | None = None
) -> aiohttp.ClientSession:
    async def check_literal(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        """aiohttp does not show the resolver a host that looks like an address."""
        host = request.url.raw_host or ""
        if ":" in host or host.replace(".", "").isdigit():
            addresses.check(host, host, private_allowed)
        return await send(request)

    checking = CheckingResolver(resolver or aiohttp.ThreadedResolver(), private_allowed)
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, resolver=checking, socket_factory=make_socket),
        middlewares=(check_literal,),
        cookie_jar=aiohttp.DummyCookieJar(),  # one user's cookies must not follow another's request
        skip_auto_headers=("Content-Type",),
        timeout=TIMEOUT,
    )
