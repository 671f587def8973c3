"""The Anthropic SDK, over the vault's socket. Events stay plain JSON: the transcript stores them as they are."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import anthropic
import httpx2

from sidecar.errors import PlainError, RefusedError, UnreachableError
from sidecar.http import REFUSAL_HEADER, reason_in

from .reply import Reply

Json = dict[str, Any]
RETRIES, BROKEN_STREAMS = 5, 3
WRONG_KEY = (
    "The model's provider refuses the key. Correct ANTHROPIC_API_KEY in .env, "
    "or run `relayctl vault add api.anthropic.com`."
)


class Model:
    def __init__(self, socket: Path) -> None:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=8)
        transport = httpx2.AsyncHTTPTransport(uds=str(socket), limits=limits, verify=False)  # no TLS on this hop
        self._client = anthropic.AsyncAnthropic(
            api_key="added-by-the-vault",
            base_url="http://vault",
            max_retries=RETRIES,
            timeout=httpx2.Timeout(180),
            http_client=httpx2.AsyncClient(transport=transport, trust_env=False),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    async def reply(self, request: Json, watch: Callable[[Reply], None]) -> Reply:
        """`watch` gets the reply as it starts to grow, and a new one if its stream broke and it starts again."""
        for attempt in range(BROKEN_STREAMS):
            with _worded():
                events = await self._client.post(
                    "/v1/messages",
                    body=request | {"stream": True},
                    cast_to=object,
                    stream=True,
                    stream_cls=anthropic.AsyncStream[Json],
                )
            watch(reply := Reply())
            with contextlib.suppress(anthropic.APIError, httpx2.HTTPError, ValueError):
                async with events:
                    async for event in events:
                        reply.take(event)
            if reply.complete:
                return reply
            await asyncio.sleep(attempt / 2)
        raise UnreachableError("The model's reply broke off again and again. Try once more in a while.")

    async def structured(self, model: str, instructions: str, question: str, schema: Json) -> str:
        """Returns JSON text that should fit the schema. It is tried once."""
        answer = await self._post(
            "/v1/messages",
            retries=0,
            model=model,
            max_tokens=200,
            system=instructions,
            messages=[{"role": "user", "content": question}],
            output_config={"format": {"type": "json_schema", "schema": schema}},
        )
        return "".join(block.get("text", "") for block in answer["content"])

    async def probe(self, model: str, free: bool) -> None:
        """Raises what a turn would. Counting tokens is free, but does not show an empty balance."""
        request: Json = {"model": model, "messages": [{"role": "user", "content": "ping"}]}
        if free:
            await self._post("/v1/messages/count_tokens", retries=RETRIES, **request)
        else:
            await self._post("/v1/messages", retries=1, max_tokens=1, **request)

    async def _post(self, path: str, retries: int, **body: Any) -> Json:
        with _worded():
            answer = await self._client.post(path, body=body, cast_to=object, options={"max_retries": retries})
        if not isinstance(answer, dict):
            raise UnreachableError("The model's server does not speak the Messages API. Check ANTHROPIC_BASE_URL.")
        return answer


@contextlib.contextmanager
def _worded() -> Iterator[None]:
    try:
        yield
    except anthropic.APIStatusError as error:
        raise _explain(error) from error
    except anthropic.APITimeoutError as error:
        raise UnreachableError("The model did not answer in time. Try again.") from error
    except anthropic.APIError as error:
        raise UnreachableError("The vault service does not answer. `relayctl doctor` on the host says why.") from error


def _explain(error: anthropic.APIStatusError) -> PlainError:
    if REFUSAL_HEADER in error.response.headers:
        return UnreachableError(reason_in(error.response.text))
    match error.body:
        case {"error": {"message": str(said)}}:
            said = said[:300].rstrip(".")
        case _:
            said = f"HTTP {error.status_code}"
    if error.status_code == 401:
        return RefusedError(WRONG_KEY)
    if error.status_code == 404:
        return RefusedError(f"The provider has no such model ({said}). Check RELAY_MODEL and RELAY_OBSERVER_MODEL.")
    if error.status_code == 413 or "too long" in said:
        return RefusedError("This conversation is too long for the model. Send /new to start another.")
    if error.status_code == 429 or error.status_code >= 500:
        return UnreachableError(f"The model is busy or down ({said}). Try again in a while.")
    return RefusedError(f"The model's provider refused the request: {said}. If that repeats, /new may help.")
