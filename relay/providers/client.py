"""Calls to one sidecar. Nothing here is ever sent twice."""

import contextlib
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import asdict
from typing import Any, Self, TypeVar

import aiohttp
from pydantic import BaseModel, ValidationError

from relay.actions.table import UnknownOutcomeError
from sidecar import rpc
from sidecar.contract import ACTOR_HEADER, TOKEN_HEADER, UNKNOWN_OUTCOME, Call
from sidecar.errors import CodedError, RefusedError, UnreachableError
from sidecar.home import Home
from sidecar.http import read_up_to

from .registry import Provider
from .schema import Json, Reply, Schema

SECONDS, QUICK_SECONDS, LARGEST, LONGEST_ERROR = 90, 5, 45 << 20, 600
TRANSFER_SECONDS = 4 * 3600  # for a call that moves a file, which may be 2 GB
WELL = ("ok", "healthy")  # what `health` may say
Parsed = TypeVar("Parsed", bound=BaseModel)


class Client:
    def __init__(self, home: Home, provider: Provider) -> None:
        self.provider, self._signer = provider, rpc.Client(home.socket("vault", "sign"))
        # A new connection each time: on a stale one, a write that never left would look like one that may have.
        path = str(home.socket(provider.name, "serve")) if not provider.url else ""
        connector = aiohttp.UnixConnector(path, force_close=True) if path else aiohttp.TCPConnector(force_close=True)
        self._http = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.close()

    async def health(self) -> str:
        return (await self._ask(Reply, "health")).status

    async def schema(self) -> Schema:
        return await self._ask(Schema, "schema")

    async def prepare(self, call: Call) -> Reply:
        return await self._post("prepare", call)

    async def read(self, call: Call, transfers: bool = False) -> Reply:
        return await self._post("fetch", call, "", transfers)

    async def write(self, call: Call, transfers: bool = False) -> Reply:
        """Only for a call that has been approved."""
        return await self._post("fetch", call, await self._signer.call("approve", **asdict(call)), transfers)

    async def own(self, route: str, actor: str, params: Json) -> Any:
        """What a sidecar of ours does for the relay itself, and offers no model."""
        return (await self._post(route, Call(actor, self.provider.name, "", "", params))).data

    async def stage(self, name: str, content: bytes | AsyncIterable[bytes], largest: int) -> str:
        """Hands the account's sidecar a file, and returns its handle."""
        async with self._files("PUT", params={"name": name, "largest": largest}, data=content) as reply:
            return await reply.text()

    async def download(self, handle: str) -> AsyncIterator[bytes]:
        async with self._files("GET", params={"handle": handle}) as reply:
            async for chunk in reply.content.iter_any():
                yield chunk

    @contextlib.asynccontextmanager
    async def _files(self, method: str, **options: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        timeout = aiohttp.ClientTimeout(TRANSFER_SECONDS)
        try:
            async with self._open().request(method, "http://sidecar/v1/files", timeout=timeout, **options) as reply:
                if not reply.ok:
                    raise RefusedError((await reply.text())[:LONGEST_ERROR])
                yield reply
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnreachableError("The file broke off on its way. Try again.") from error

    def _open(self) -> aiohttp.ClientSession:
        if self._http.closed:  # while a card was waiting
            name = self.provider.name
            raise RefusedError(f"The owner has changed or removed the provider {name}, so nothing was done. Try again.")
        return self._http

    async def respond(self, actor: str, service: str, challenge: str, code: str) -> Reply:
        body = {"service": service, "challengeId": challenge, "code": code, "actorUserId": actor}
        return _checked(await self._ask(Reply, "challenge/respond", body, {ACTOR_HEADER: actor}))

    async def _post(self, route: str, call: Call, token: str = "", transfers: bool = False) -> Reply:
        body = {"service": call.service, "action": call.action, "params": call.params}
        headers = {ACTOR_HEADER: call.actor} | ({TOKEN_HEADER: token} if token else {})
        try:
            reply = await self._ask(Reply, route, body, headers, TRANSFER_SECONDS if transfers else SECONDS)
        except UnreachableError as error:
            if token and not isinstance(error.__cause__, aiohttp.ClientConnectorError):
                raise UnknownOutcomeError(str(error)) from error
            raise
        if token and reply.code == UNKNOWN_OUTCOME:
            raise UnknownOutcomeError(reply.error[:LONGEST_ERROR])
        return _checked(reply)

    async def _ask(
        self,
        kind: type[Parsed],
        route: str,
        body: Json | None = None,
        headers: dict[str, str] | None = None,
        seconds: int = SECONDS,
    ) -> Parsed:
        name = self.provider.name
        url, timeout = f"{self.provider.url or 'http://sidecar'}/v1/{route}", seconds if body else QUICK_SECONDS
        options = {
            "json": body,
            "headers": headers,
            "timeout": aiohttp.ClientTimeout(timeout),
            "allow_redirects": False,
        }
        try:
            async with self._open().request("POST" if body else "GET", url, **options) as reply:  # type: ignore[arg-type]
                content, more = await read_up_to(reply.content.iter_any(), LARGEST)
            if more:
                raise UnreachableError(f"The {name} sidecar's answer is over {LARGEST >> 20} MiB.")
            parsed = kind.model_validate_json(content)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnreachableError(f"The {name} sidecar gave no answer. See `relayctl providers doctor`.") from error
        except ValidationError as error:
            fault = error.errors()[0]
            cause = f"HTTP {reply.status}, {'.'.join(map(str, fault['loc']))} {fault['msg']}"
            raise UnreachableError(f"The {name} sidecar's answer is not by the contract ({cause}).") from error
        if isinstance(parsed, Reply) and reply.status >= 500:
            parsed.code = UNKNOWN_OUTCOME  # whatever it calls its failure, it may have got half way
        return parsed


def _checked(reply: Reply) -> Reply:
    if reply.status not in ("ok", "success") and not (reply.status == "challenge_pending" and reply.challenge):
        cause = (reply.error or reply.message or reply.status)[:LONGEST_ERROR]
        code = "unavailable" if reply.code == UNKNOWN_OUTCOME else reply.code  # for a write, `_post` has raised
        raise CodedError(code, cause, **reply.details) if code else RefusedError(cause)
    return reply
