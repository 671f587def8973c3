"""One running sandbox, seen from outside. Nothing that it sends is trusted, not even that it will answer."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from agent_runner.channel import Channel, ProtocolError, Stream
from relay.identity import Turn
from sidecar.errors import PlainError, UnreachableError
from sidecar.rpc import Streams

from .program import Program

log = logging.getLogger(__name__)

Link = AbstractAsyncContextManager[Streams]
TICK, GRACE_SECONDS = 0.25, 2
LOST = "The sandbox stopped, so the outcome is unknown. Its files are kept, and the next call starts it again."


class Result(BaseModel):
    text: str
    code: int | None  # none if its time ran out
    empty: bool


@dataclass(frozen=True)
class Terms:
    seconds: float
    output: int
    megabytes: int  # of workspace
    authority: str = ""  # the gate's certificate
    memory: str = ""  # the turn's working set


class Sandbox:
    def __init__(self) -> None:
        self.empty = False  # stopping it would lose nothing, by its own last word
        self._channel: Channel | None = None
        self._failure = LOST
        self._settled, self._stopping = asyncio.Event(), asyncio.Event()

    @property
    def stopping(self) -> bool:
        return self._stopping.is_set()

    def stop(self, why: str = "") -> None:
        if not self.stopping:
            self._failure = f"{why} {LOST}".strip()
        self._stopping.set()

    async def live(self, link: Link, serve: Callable[[Stream], Awaitable[None]]) -> None:
        try:
            async with link as (reader, writer), asyncio.TaskGroup() as tasks:
                self._channel = Channel(reader, writer, serve, first_number=1)
                listening = tasks.create_task(self._listen(self._channel))
                self._settled.set()
                await self._stopping.wait()
                listening.cancel()
        except (PlainError, OSError) as error:
            self._failure = f"The sandbox did not start. {error}"
        finally:
            self._settled.set()
            self._stopping.set()

    async def call(self, tool: str, arguments: dict[str, Any], turn: Turn, terms: Terms) -> Result:
        try:
            with contextlib.closing(await self._open()) as stream:
                result = await self._in_time(stream, json.dumps([tool, arguments, vars(terms)]), turn, terms)
        except (ConnectionError, TimeoutError, ProtocolError, ValidationError) as error:
            self.stop("The call ran out of time." if isinstance(error, TimeoutError) else "")
            raise UnreachableError(self._failure) from error
        self.empty = result.empty
        return result

    async def attach(self, name: str, command: list[str], variables: dict[str, str], terms: Terms) -> Program:
        self.empty, request = False, ["attach", {"command": command, "variables": variables}, vars(terms)]
        with contextlib.ExitStack() as unless_it_starts:
            try:
                unless_it_starts.callback((stream := await self._open()).close)
                await stream.write(f"{json.dumps(request)}\n".encode())
                async with asyncio.timeout(terms.seconds):
                    program = Program(name, stream, await stream.read())
            except (ConnectionError, TimeoutError) as error:
                self.stop()
                raise UnreachableError(self._failure) from error
            unless_it_starts.pop_all()
        return program

    async def _open(self) -> Stream:
        await self._settled.wait()
        if not self._channel or self.stopping:
            raise UnreachableError(self._failure)
        return self._channel.open()

    async def _in_time(self, stream: Stream, request: str, turn: Turn, terms: Terms) -> Result:
        exchange, seconds = asyncio.create_task(_exchange(stream, request, terms.output)), terms.seconds
        try:
            while seconds > 0 and not exchange.done():
                await asyncio.wait([exchange], timeout=min(TICK, seconds))
                seconds -= 0 if turn.asking.locked() else TICK
            if not exchange.done():
                stream.end()  # the runner kills the command, and answers with its output so far
            return await asyncio.wait_for(exchange, GRACE_SECONDS)
        finally:
            exchange.cancel()

    async def _listen(self, channel: Channel) -> None:
        try:
            await channel.run()
        except ProtocolError as error:
            log.warning("A sandbox was stopped: %s.", error)
        self.stop()


async def _exchange(stream: Stream, request: str, limit: int) -> Result:
    await stream.write(f"{request}\n".encode())
    reply = bytearray()
    while data := await stream.read():
        reply += data
        if len(reply) > 8 * limit:  # JSON spells a byte in six at most
            raise ProtocolError("a reply past the output cap")
    result = Result.model_validate_json(reply)
    result.text = result.text[: limit + 500]
    return result
