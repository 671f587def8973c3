"""One JSON line in, one JSON line out, over a Unix socket. Whoever can open a socket may use it."""

import asyncio
import contextlib
import inspect
import json
import socket
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import CodedError, PlainError, RefusedError, UnreachableError

LINE_LIMIT = 128 << 20  # a file that is sent, as JSON
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def bind(path: Path) -> socket.socket:
    """The folder's mode, or the volume that holds it, decides who gets to the socket."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    path.chmod(0o666)
    return listener


async def listen(
    path: Path, handler: Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]], limit: int
) -> None:
    """Runs until cancelled, as `serve` does. A server that nothing holds would be collected, and stop."""
    with contextlib.closing(await asyncio.start_unix_server(handler, sock=bind(path), limit=limit, backlog=1024)):
        await asyncio.Future()


async def serve(path: Path, operations: Mapping[str, Callable[..., Any]]) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            if line := await reader.readline():
                name, arguments = json.loads(line)
                try:
                    reply = {"result": await Local(operations).call(name, **arguments)}
                except CodedError as error:
                    reply = {"refused": str(error), "code": error.code, "details": error.details}
                except PlainError as error:
                    reply = {"refused": str(error)}
                writer.write(json.dumps(reply).encode() + b"\n")
                await writer.drain()

    await listen(path, answer, LINE_LIMIT)


@dataclass(frozen=True)
class Local:
    """The same calls, to operations in this process."""

    operations: Mapping[str, Callable[..., Any]]

    async def call(self, name: str, /, **arguments: Any) -> Any:
        result = self.operations[name](**arguments)
        return await result if inspect.isawaitable(result) else result


@dataclass(frozen=True)
class Client:
    path: Path
    patience: float = 3  # long enough for the service to start or restart

    async def call(self, name: str, /, **arguments: Any) -> Any:
        reader, writer = await self.connect()
        try:
            async with asyncio.timeout(self.patience + 10):
                writer.write(json.dumps([name, arguments]).encode() + b"\n")
                reply = json.loads(await reader.readline())
        except (OSError, ValueError) as error:
            raise self._unreachable() from error
        finally:
            writer.close()
        if "code" in reply:
            raise CodedError(reply["code"], reply["refused"], **reply["details"])
        if "refused" in reply:
            raise RefusedError(reply["refused"])
        return reply["result"]

    async def connect(self, limit: int = LINE_LIMIT) -> Streams:
        deadline = asyncio.get_running_loop().time() + self.patience
        while True:
            try:
                return await asyncio.open_unix_connection(str(self.path), limit=limit)
            except OSError as error:
                if asyncio.get_running_loop().time() >= deadline:
                    raise self._unreachable() from error
            await asyncio.sleep(0.05)

    def _unreachable(self) -> UnreachableError:
        return UnreachableError(
            f"The {self.path.parent.name} service does not answer. `relayctl doctor` on the host says why."
        )
