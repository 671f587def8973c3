"""The SDK's two ways to a server: a program in a sandbox, and HTTP through the vault."""

import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

import anyio
import httpx2
from mcp.client._transport import Transport, TransportStreams
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter
from pydantic import ValidationError

from relay.sandbox.program import LONGEST_LINE, Program
from sidecar import http
from sidecar.errors import UnreachableError
from sidecar.home import Home
from sidecar.tiers import Tier

from .store import Server


@contextlib.asynccontextmanager
async def through_pipes(program: Program) -> AsyncIterator[TransportStreams]:
    heard, to_read = anyio.create_memory_object_stream[SessionMessage | Exception]()
    to_write, said = anyio.create_memory_object_stream[SessionMessage]()

    async def listen() -> None:
        while True:
            with contextlib.suppress(ValidationError):
                message = jsonrpc_message_adapter.validate_python(await program.read(), by_name=False)
                await heard.send(SessionMessage(message))

    async def speak() -> None:
        async for each in said:
            await program.write(each.message.model_dump(by_alias=True, mode="json", exclude_unset=True))

    with heard, to_read, to_write, said, contextlib.closing(program):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(listen)
            tasks.start_soon(speak)
            yield to_read, to_write
            tasks.cancel_scope.cancel()


@contextlib.asynccontextmanager
async def through_vault(home: Home, server: Server, fail: Callable[[str], None]) -> AsyncIterator[TransportStreams]:
    def client(*_: Any, **__: Any) -> httpx2.AsyncClient:
        way = _ToVault(home, server, fail)
        return httpx2.AsyncClient(transport=way, headers=server.variables, timeout=None, trust_env=False)

    async with contextlib.AsyncExitStack() as stack:
        transport: Transport
        if server.transport == "sse":
            transport = sse_client(server.address[0], httpx_client_factory=client, max_sse_event_size=LONGEST_LINE)
        else:
            own = await stack.enter_async_context(client())
            transport = streamable_http_client(server.address[0], http_client=own, max_sse_event_size=LONGEST_LINE)
        yield await stack.enter_async_context(transport)


class _ToVault(httpx2.AsyncHTTPTransport):
    """The vault sends a request only to a host that is bound to this server."""

    def __init__(self, home: Home, server: Server, fail: Callable[[str], None]) -> None:
        super().__init__(uds=str(home.socket("vault", "proxy")), verify=False)  # plain HTTP: load no certificates
        self._server, self._fail = server, fail

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        ours = {http.OWNER_HEADER: self._server.annex, http.TIER_HEADER: Tier.WRITE_LOCAL.value}
        ours[http.URL_HEADER] = str(request.url.copy_with(userinfo=b""))
        headers = [*http.end_to_end(request.headers, frozenset({"content-length"})).items(), *ours.items()]
        sent = httpx2.Request(request.method, "http://vault/", headers=headers, content=await request.aread())
        reply = await super().handle_async_request(sent)
        if http.REFUSAL_HEADER in reply.headers:
            self._fail(http.reason_in((await reply.aread()).decode(errors="replace")))
        elif reply.status_code in (401, 403) and (request.method == "POST" or self._server.transport == "sse"):
            self._fail(
                f"It refused the login (HTTP {reply.status_code}). Add it again, with a valid token in a header."
            )
        return httpx2.Response(reply.status_code, headers=reply.headers, stream=_Capped(reply))


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, reply: httpx2.Response) -> None:
        self._reply = reply

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._reply.aiter_bytes():
            if self._reply.num_bytes_downloaded > LONGEST_LINE:
                raise UnreachableError(f"Its reply was over {LONGEST_LINE >> 20} MiB.")
            yield chunk

    async def aclose(self) -> None:
        await self._reply.aclose()
