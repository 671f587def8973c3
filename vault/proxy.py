"""Sends a request out with its credential, and brings the reply back without it."""

from collections.abc import AsyncIterator, Mapping
from typing import Self

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from sidecar import http
from sidecar.errors import PlainError, RefusedError, UnreachableError
from sidecar.hosts import host_of
from sidecar.tiers import Tier

from . import atproto, oauth1
from .credential import Credential, Kind
from .dialler import Content, Dialler
from .keeper import Keeper
from .oauth import Refresher

READABLE_ENCODINGS = ("", "identity", "gzip", "deflate")
NOT_WITH_A_CREDENTIAL = ("Authorization", "X-API-Key", "Cookie")  # the caller's own could send data to another account


class Proxy:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper, self._dialler = keeper, Dialler()
        self._refresher = Refresher(keeper, self._dialler)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._dialler.close()

    async def forward(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            url = URL(request.headers[http.URL_HEADER], encoded=True)
            tier = Tier(named) if (named := request.headers.get(http.TIER_HEADER)) else None
            owner = request.headers.get(http.OWNER_HEADER)
            credential = self._keeper.get(host_of(url), owner) if owner else None
            method = "GET" if url.name == "git-upload-pack" else request.method  # a git fetch
            if credential and (reason := credential.excludes(method, url.raw_path)):
                raise RefusedError(reason)
            return await self.relay(request, url, credential, tier, request.content.iter_any())
        except PlainError as error:
            return http.refusal(error)

    async def send(
        self,
        method: str,
        url: URL,
        credential: Credential | None,
        tier: Tier | None,
        headers: Mapping[str, str],
        body: Content,
    ) -> aiohttp.ClientResponse:
        outgoing = http.end_to_end(headers)
        outgoing["Accept-Encoding"] = "identity"
        if not credential:
            endpoints = self._keeper.endpoints_for(tier)
            return await self._dialler.request(method, url, endpoints, outgoing, body, anonymous=True)
        if credential.kind in (Kind.OAUTH2, Kind.ATPROTO):
            credential = await self._refresher.fresh(credential)
        filled = {name: new for name, value in outgoing.items() if (new := credential.filled(value)) != value}
        for name in NOT_WITH_A_CREDENTIAL:
            outgoing.popall(name, None)
        address = credential.address(url)
        signed = oauth1.header(credential, method, address) if credential.kind == Kind.OAUTH1 else {}
        outgoing.update(filled | credential.header() | signed)
        outgoing.popall("Range", None)  # could return a secret in halves
        listed = None if credential.upstream else self._keeper.endpoints_for(tier)
        reply = await self._dialler.request(method, address, listed, outgoing, body)
        revoked = reply.status == 401 and credential.kind == Kind.OAUTH2
        if revoked or (credential.kind == Kind.ATPROTO and await atproto.has_lapsed(reply)):
            self._refresher.expire(credential)  # the next request refreshes
        return reply

    async def relay(
        self, request: web.BaseRequest, url: URL, credential: Credential | None, tier: Tier | None, body: Content
    ) -> web.StreamResponse:
        sent = body if request.body_exists else None
        async with await self.send(request.method, url, credential, tier, request.headers, sent) as reply:
            scrubber = self._keeper.scrubber()
            headers = _decoded(http.end_to_end(reply.headers))
            masked = CIMultiDict(
                (scrubber.mask(name.encode()).decode(), scrubber.mask(value.encode(errors="replace")).decode())
                for name, value in headers.items()
            )
            was_read = credential and credential.kind == Kind.ATPROTO and reply.status in atproto.REJECTED
            content = _whole(reply) if was_read else reply.content.iter_any()
            return await http.pass_on(request, reply.status, masked, scrubber.stream(content))


async def _whole(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    yield await reply.read()


def _decoded(headers: CIMultiDict[str]) -> CIMultiDict[str]:
    """The headers of a reply that aiohttp has decompressed. One that it cannot read cannot be scrubbed."""
    encoding = ",".join(headers.popall("Content-Encoding", [])).lower()
    if encoding not in READABLE_ENCODINGS:
        raise UnreachableError("The server compressed its reply in a way that the vault cannot check.")
    if encoding:
        headers.popall("Content-Length", None)
    return headers
