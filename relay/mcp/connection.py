"""One session with one server, for one workspace. Whatever goes wrong with it ends as one plain error.

Hostile input: all that the server says.
Never: lets it call a model, ask the user or learn of a folder.
"""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from mcp import Client, MCPError, types
from pydantic_core import from_json

from relay.actions.table import Outcome
from relay.core import Core
from relay.identity import Turn
from relay.sandbox.program import Program
from sidecar.errors import PlainError, UnreachableError

from .store import Server, Tool
from .transports import through_pipes, through_vault

logging.getLogger("mcp").setLevel(logging.CRITICAL)  # else a server could fill the log

MOST_TOOLS, LONGEST_NAME, LONGEST_DESCRIPTION, LONGEST_SCHEMA, TICK = 128, 128, 2000, 20_000, 0.25
Answer = TypeVar("Answer")


class Connection:
    def __init__(self, core: Core, server: Server, program: Program | None, saw: Callable[[list[Tool]], None]) -> None:
        self.server, self.used_at, self.calls = server, time.monotonic(), 0
        self._program, self._saw, self._failure = program, saw, ""
        transport = through_pipes(program) if program else through_vault(core.home, server, self.close)
        mode = "legacy" if server.transport == "sse" else "auto"
        # A schema for results is not checked: its patterns would run here, outside the sandbox.
        self._client = Client(transport, mode=mode, message_handler=self._hear, cache=None, validate_tool_results=False)
        self._ready, self._changed = asyncio.Event(), asyncio.Event()
        self._session = core.tasks.create_task(self._live())

    @property
    def alive(self) -> bool:
        return not self._failure and (not self._program or self._program.alive)

    def close(self, why: str = "It was stopped.") -> None:
        if not self._failure:
            self._failure = why
            self._session.cancel()
        if self._program:
            self._program.close()

    async def tools(self, turn: Turn) -> list[Tool]:
        """A start may have to install the server, so it gets longer than a call."""
        if not self._ready.is_set():
            await self._in_time(self._ready.wait(), turn, self.server.seconds * (4 if self._program else 1))
        return await self._in_time(self._list(), turn, self.server.seconds)

    async def call(self, turn: Turn, name: str, arguments: dict[str, Any], longest: int) -> Outcome:
        result = await self._in_time(self._client.call_tool(name, arguments), turn, self.server.seconds)
        text = "\n".join(map(_text, result.content)) or json.dumps(result.structured_content or "(no result)")
        cut = f"\n[{len(text) - longest} more characters were cut]" * (len(text) > longest)
        return Outcome(_clean(text[:longest]) + cut, failed=result.is_error)

    async def _live(self) -> None:
        try:
            async with self._client:
                self._ready.set()
                while await self._changed.wait():
                    self._changed.clear()
                    await self._list()
                    await asyncio.sleep(1)
        except Exception as error:
            self._failure = self._failure or _reason(error)

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._changed.set()

    async def _list(self) -> list[Tool]:
        found, cursor = list[types.Tool](), None
        for _ in range(MOST_TOOLS):
            found += (page := await self._client.list_tools(cursor=cursor)).tools
            if not (cursor := page.next_cursor) or len(found) >= MOST_TOOLS:
                break
        self._saw(tools := sorted(filter(None, map(_tool, found[:MOST_TOOLS])), key=lambda each: each.name))
        return tools

    async def _in_time(self, work: Coroutine[Any, Any, Answer], turn: Turn, seconds: float) -> Answer:
        """The clock stops while a card waits. A server that is given up on is stopped, so it cannot finish later."""
        task, left = asyncio.create_task(work), seconds
        self.calls += 1
        try:
            while left > 0 and not (task.done() or self._session.done()):
                await asyncio.wait([task, self._session], timeout=TICK, return_when=asyncio.FIRST_COMPLETED)
                left -= 0 if turn.asking.locked() else TICK
            if not task.done():
                self.close(f"It gave no answer in {seconds:g} s (`relayctl mcp add --timeout`), and was stopped.")
            elif not (error := task.exception()):
                return task.result()
            elif isinstance(error, MCPError) and error.code == types.INVALID_PARAMS:
                raise UnreachableError(f"Wrong arguments. {_reason(error)}")
            else:
                await asyncio.wait([self._session], timeout=TICK)  # it may know better why
                self.close(_reason(error))
            raise UnreachableError(f"The MCP server {self.server.name} failed. {self._failure}")
        finally:
            self.calls, self.used_at = self.calls - 1, time.monotonic()
            if task.cancel():
                self.close()


def _tool(given: types.Tool) -> Tool | None:
    schema, description = given.input_schema | {"type": "object"}, (given.description or "")[:LONGEST_DESCRIPTION]
    if len(given.name) > LONGEST_NAME or len(spelt := json.dumps(schema, ensure_ascii=False)) > LONGEST_SCHEMA:
        return None
    read_only = bool(given.annotations and given.annotations.read_only_hint)
    try:  # this parser refuses NaN, and nesting that would overflow the stack further on
        return Tool(_clean(given.name), _clean(description), from_json(_clean(spelt), allow_inf_nan=False), read_only)
    except ValueError:
        return None


def _text(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{part.name}: {part.uri}"
    return f"[{part.type} left out]"


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return _clean(str(error) if isinstance(error, PlainError | MCPError) else f"{type(error).__name__}: {error}")[:600]


def _clean(text: str) -> str:
    """JSON can spell half a character, which nothing further on could store."""
    return text.encode(errors="replace").decode()
