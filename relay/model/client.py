"""The official SDKs, over the vault's socket. Events stay plain JSON: the transcript stores them as they are."""

import asyncio
import contextlib
import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anthropic
import httpx2

from sidecar.errors import UnreachableError
from sidecar.providers import ANTHROPIC, Format

from .call import Call, Target
from .failures import NoSuchModelError, explain
from .formats import chat, messages, responses
from .reply import OPAQUE, Json, Reply

BROKEN_STREAMS = 3
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Wire:
    route: str
    request: Callable[[Target, Call], Json]
    reply: type[Reply]


WIRES: dict[Format, Wire] = {
    "messages": Wire("messages", messages.request, Reply),
    "responses": Wire("responses", responses.request, responses.ResponsesReply),
    "chat": Wire("chat/completions", chat.request, chat.ChatReply),
}


class Client:
    def __init__(self, socket: Path) -> None:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=8)
        transport = httpx2.AsyncHTTPTransport(uds=str(socket), limits=limits, verify=False)  # no TLS on this hop
        self._http = httpx2.AsyncClient(transport=transport, trust_env=False)
        self._clients: dict[str, Any] = {}

    async def close(self) -> None:
        await self._http.aclose()

    async def stream(self, target: Target, call: Call, retries: int, watch: Callable[[Reply], None]) -> Reply:
        """`watch` gets the reply as it starts to grow, and a new one if its stream broke and it starts again."""
        sdk, client = self._sdk(target)
        path, body = _request(target, call)
        for attempt in range(BROKEN_STREAMS):
            with _worded(sdk, target):
                events = await client.post(
                    path,
                    body=body | {"stream": True},
                    cast_to=object,
                    options=_options(target, retries),
                    stream=True,
                    stream_cls=sdk.AsyncStream[Json],
                )
            watch(reply := WIRES[target.format].reply())
            with contextlib.suppress(sdk.APIError, httpx2.HTTPError, *MALFORMED):
                async with events:
                    async for event in events:
                        reply.take(event)
            if reply.complete:
                reply.blocks = [b | {"made_by": target.maker} if b["type"] in OPAQUE else b for b in reply.blocks]
                return reply
            await asyncio.sleep(attempt / 2)
        raise UnreachableError("The model's reply broke off again and again. Try once more in a while.")

    async def whole(self, target: Target, call: Call, retries: int) -> Reply:
        """For a call whose text alone matters."""
        sdk, client = self._sdk(target)
        path, body = _request(target, call)
        try:
            with _worded(sdk, target):
                answer = await client.post(path, body=body, cast_to=object, options=_options(target, retries))
            (reply := WIRES[target.format].reply()).take_whole(answer)
        except MALFORMED as error:
            where = "ANTHROPIC_BASE_URL" if target.provider == ANTHROPIC else "its address in `relayctl vault list`"
            raise UnreachableError(
                f"The server of {target.name} does not speak the {target.format} format. Check {where}."
            ) from error
        return reply

    async def knock(self, target: Target, call: Call, retries: int) -> None:
        """Shows a wrong key or address for free, but not an empty balance."""
        sdk, client = self._sdk(target)
        common = {"cast_to": object, "options": _options(target, retries)}
        if target.provider == ANTHROPIC:
            with _worded(sdk, target):
                body = {"model": target.model, "messages": call.messages}
                await client.post(f"/{ANTHROPIC}/messages/count_tokens", body=body, **common)
        else:
            with contextlib.suppress(NoSuchModelError), _worded(sdk, target):  # not every server lists its models
                await client.get(f"/{target.provider}/models", **common)

    def _sdk(self, target: Target) -> tuple[Any, Any]:
        """The two SDKs have one shape. OpenAI's takes memory, so it is loaded only for a model that needs it."""
        sdk = anthropic if target.format == "messages" else importlib.import_module("openai")
        if sdk.__name__ not in self._clients:
            make = sdk.AsyncAnthropic if sdk is anthropic else sdk.AsyncOpenAI
            self._clients[sdk.__name__] = make(
                api_key="added-by-the-vault", base_url="http://vault", http_client=self._http
            )
        return sdk, self._clients[sdk.__name__]


def _request(target: Target, call: Call) -> tuple[str, Json]:
    wire = WIRES[target.format]
    return f"/{target.provider}/{wire.route}", wire.request(target, call.fitted(target)) | target.instance.extra


def _options(target: Target, retries: int) -> Json:
    return {"max_retries": retries, "timeout": target.instance.timeout_seconds}


@contextlib.contextmanager
def _worded(sdk: Any, target: Target) -> Iterator[None]:
    try:
        yield
    except sdk.APIStatusError as error:
        raise explain(error.response, error.body, target) from error
    except sdk.APITimeoutError as error:
        raise UnreachableError("The model did not answer in time. Try again.") from error
    except sdk.APIError as error:
        raise UnreachableError("The vault service does not answer. `relayctl doctor` on the host says why.") from error
