"""HTTP clients that resolve a name once, check the answer, and dial what they checked."""

import socket
from collections.abc import AsyncIterable, Callable, Mapping

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from sidecar import addresses, http
from sidecar.errors import UnreachableError
from sidecar.hosts import host_of

from . import ton_sites

TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=600)
MakeSocket = Callable[[aiohttp.AddrInfoType], socket.socket]
Listed = frozenset[addresses.Endpoint] | None  # none where the owner named the very host
Content = AsyncIterable[bytes] | bytes | Mapping[str, str] | None


class CheckingResolver(AbstractResolver):
    def __init__(self, inner: AbstractResolver, listed: Listed) -> None:
        self._inner, self._listed = inner, listed

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        answers = await self._inner.resolve(host, port, family)
        for answer in answers:
            addresses.check(host, port, answer["host"], self._listed)
        return answers

    async def close(self) -> None:
        await self._inner.close()


class Dialler:
    def __init__(self, resolver: AbstractResolver | None = None, make_socket: MakeSocket | None = None) -> None:
        self._resolver, self._make_socket = resolver or aiohttp.ThreadedResolver(), make_socket
        # A connection that is kept alive is used again only under the list that it was checked against.
        self._sessions: dict[Listed, aiohttp.ClientSession] = {}

    async def request(
        self,
        method: str,
        url: URL,
        listed: Listed,
        headers: Mapping[str, str],
        body: Content = None,
        anonymous: bool = False,  # none of the vault's secrets is in it
    ) -> aiohttp.ClientResponse:
        if addresses.looks_numeric(host := url.raw_host or ""):  # aiohttp shows the resolver no such host
            addresses.check(host, url.port or 0, host, listed)
        url, proxy = ton_sites.route(url, anonymous)
        try:
            session = self._session(None if proxy else listed)
            return await session.request(method, url, headers=headers, data=body, allow_redirects=False, proxy=proxy)
        except (aiohttp.ClientError, TimeoutError) as error:
            # Only a failure to connect is quoted: other errors hold the URL, which may hold the secret.
            cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            silent = f"the proxy that {ton_sites.VARIABLE} names" if proxy else host_of(url)
            raise UnreachableError(f"No answer from {silent} ({cause}).") from None

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    def _session(self, listed: Listed) -> aiohttp.ClientSession:
        if listed not in self._sessions:
            resolver = CheckingResolver(self._resolver, listed)
            self._sessions[listed] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, resolver=resolver, socket_factory=self._make_socket),
                cookie_jar=aiohttp.DummyCookieJar(),  # one user's cookies must not follow another's request
                skip_auto_headers=("Content-Type",),
                timeout=TIMEOUT,
                read_bufsize=http.BUFFER,
            )
        return self._sessions[listed]
