"""Sends a request out with its credential, and brings the reply back without it."""

from collections.abc import AsyncIterable, Mapping
from typing import Self

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from sidecar import http
from sidecar.errors import PlainError, RefusedError, UnreachableError
from sidecar.hosts import host_of, parse_url

from .credential import Credential
from .dialler import open_session
from .keeper import Keeper

MODEL_ROUTES = ("/v1/messages", "/v1/messages/count_tokens")
READABLE_ENCODINGS = ("", "identity", "gzip", "deflate")
# The caller's own key could send data to another account; a range could return a secret in halves.
NOT_WITH_A_CREDENTIAL = ("Authorization", "X-API-Key", "Range")


class Proxy:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._to_public = open_session(private_allowed=False)
        self._to_named = open_session(private_allowed=True)  # upstreams that the owner wrote down

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._to_public.close()
        await self._to_named.close()

    async def forward(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            url = URL(request.headers[http.URL_HEADER], encoded=True)
            owner = request.headers.get(http.OWNER_HEADER)
            host = host_of(parse_url(str(url)))
            credential = self._keeper.for_sandbox(host, owner) if owner else None
            return await self._relay(request, url, credential, request.content.iter_any())
        except PlainError as error:
            return _refusal(error)

    async def call_model(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            if request.method != "POST" or request.path not in MODEL_ROUTES:
                raise RefusedError("Only the model's inference routes pass.")
            body = await request.content.read()
            return await self._relay(request, request.rel_url, self._keeper.model_key(), body)
        except PlainError as error:
            return _refusal(error)

    async def send(
        self,
        method: str,
        url: URL,
        credential: Credential | None,
        headers: Mapping[str, str],
        body: AsyncIterable[bytes] | bytes | None = None,
    ) -> aiohttp.ClientResponse:
        outgoing = http.end_to_end(headers)
        outgoing["Accept-Encoding"] = "identity"
        if credential:
            for name in NOT_WITH_A_CREDENTIAL:
                outgoing.popall(name, None)
            outgoing.update(credential.header())
            url = credential.address(url)
        session = self._to_named if credential and credential.upstream else self._to_public
        try:
            return await session.request(method, url, headers=outgoing, data=body, allow_redirects=False)
        except (aiohttp.ClientError, TimeoutError) as error:
            # Only a failure to connect is quoted: other errors hold the URL, which may hold the secret.
            cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            raise UnreachableError(f"No answer from {host_of(url)} ({cause}).") from None

    async def _relay(
        self,
        request: web.BaseRequest,
        url: URL,
        credential: Credential | None,
        body: AsyncIterable[bytes] | bytes,
    ) -> web.StreamResponse:
        scrubber = self._keeper.scrubber()
        sent = body if request.body_exists else None
        async with await self.send(request.method, url, credential, request.headers, sent) as reply:
            headers = _decoded(http.end_to_end(reply.headers))
            masked = CIMultiDict(
                (
                    scrubber.mask(name.encode()).decode(),
                    scrubber.mask(value.encode(errors="replace")).decode(),
                )
                for name, value in headers.items()
            )
            return await http.pass_on(request, reply.status, masked, scrubber.stream(reply.content.iter_any()))


def _decoded(headers: CIMultiDict[str]) -> CIMultiDict[str]:
    """The headers of a reply that aiohttp has decompressed. One that it cannot read cannot be scrubbed."""
    encoding = ",".join(headers.popall("Content-Encoding", [])).lower()
    if encoding not in READABLE_ENCODINGS:
        raise RefusedError("The server compressed its reply in a way that the vault cannot check.")
    if encoding:
        headers.popall("Content-Length", None)
    return headers


def _refusal(error: PlainError) -> web.Response:
    return http.refusal(502 if isinstance(error, UnreachableError) else 403, error)
