"""A program in a sandbox that speaks one JSON object a line. Nothing that it says is trusted."""

import asyncio
import contextlib
import json
from typing import Any

from agent_runner.channel import Stream
from relay.outbox.quoting import inline
from sidecar.errors import UnreachableError

LONGEST_LINE = 16 << 20


class Program:
    def __init__(self, name: str, stream: Stream, first: bytes) -> None:
        self.name, self._stream, self._unread = name, stream, bytearray(first)

    @property
    def alive(self) -> bool:
        return not self._stream.over

    async def write(self, message: dict[str, Any]) -> None:
        """It may have to wait for the program to read, so one task writes at a time."""
        try:
            await self._stream.write(json.dumps(message).encode() + b"\n")
        except ConnectionError:
            while True:
                await self.read()  # up to its last words

    async def read(self) -> dict[str, Any]:
        """Skips lines that are no JSON object. Once it is gone, raises `UnreachableError` with its last words."""
        while True:
            await asyncio.sleep(0)  # a flood's lines are here already, so nothing else would let other tasks run
            line = await self._line()
            with contextlib.suppress(ValueError, RecursionError):
                match json.loads(line.decode(errors="replace")):
                    case {"exited": code, "said": str(said)}:
                        raise self._gone(
                            f"with exit code {inline(str(code), 10)}. {said and inline(said.strip()[-400:], 400)}"
                        )
                    case dict(message):
                        return message

    def close(self) -> None:
        """Kills it, and all that it started."""
        self._stream.close()

    async def _line(self) -> bytearray:
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            if (searched := len(self._unread)) > LONGEST_LINE:
                raise self._gone(f"for a message of over {LONGEST_LINE >> 20} MiB.")
            data = b""
            with contextlib.suppress(ConnectionError):
                data = await self._stream.read()
            if not data:
                raise self._gone("with its sandbox.")
            self._unread += data
        line = self._unread[:end]
        del self._unread[: end + 1]
        return line

    def _gone(self, how: str) -> UnreachableError:
        self.close()
        return UnreachableError(f"{self.name} stopped {how}".strip())
