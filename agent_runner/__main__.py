"""The sandbox's first process.

Holds: nothing.
Hostile input: all of it. It shares the sandbox with whatever the model runs, so the relay does
not trust it either.
Never: has a link to the outside but its standard input and output.

A stream from the relay carries one line, `[tool, arguments]`, and gets one JSON object back. If the
relay ends its half early, the command is killed. A stream to the relay is one proxy connection.
"""

import asyncio
import contextlib
import json
import os
import socket
import stat
import sys

from . import files
from .channel import LARGEST_FRAME, MOST_STREAMS, Channel, Stream, splice
from .environment import PROXY_PORT, WORKSPACE
from .shell import Shell


async def standard_streams() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Under bubblewrap both are one socket; under Docker they are two pipes."""
    if stat.S_ISSOCK(os.fstat(0).st_mode):
        return await asyncio.open_unix_connection(sock=socket.socket(fileno=0), limit=LARGEST_FRAME)
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(LARGEST_FRAME)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin.buffer)
    transport, protocol = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, sys.stdout.buffer)
    return reader, asyncio.StreamWriter(transport, protocol, None, loop)


def holds_nothing() -> bool:
    """Whether stopping this sandbox would lose nothing: no other process, and no temporary file."""
    return sum(name.isdecimal() for name in os.listdir("/proc")) == 1 and not os.listdir("/tmp")  # noqa: PTH208


async def main() -> None:
    os.chdir(WORKSPACE)
    shell, connections = Shell(), asyncio.Semaphore(MOST_STREAMS - 8)

    async def run_tool(stream: Stream) -> None:
        line = bytearray()
        while not line.endswith(b"\n") and (data := await stream.read()):
            line += data
        tool, arguments = json.loads(line)
        code: int | None
        try:
            if tool == "bash":
                text, code = await shell.run(**arguments, interrupt=stream.read())
            else:
                text, code = await asyncio.to_thread(files.TOOLS[tool], **arguments), 0
        except (OSError, ValueError) as error:
            text, code = str(error), 1
        reply = json.dumps({"text": text, "code": code, "empty": holds_nothing()}, ensure_ascii=False)
        await stream.write(reply.encode(errors="replace"))
        stream.end()

    async def proxy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async with connections:
            with contextlib.closing(channel.open()) as stream:
                await splice(stream, reader, writer)

    channel = Channel(*await standard_streams(), accept=run_tool, first_number=2)
    await asyncio.start_server(proxy, "127.0.0.1", PROXY_PORT, limit=LARGEST_FRAME)
    await channel.run()
    os._exit(0)  # waits for no thread; the kernel ends every other process in the sandbox


asyncio.run(main())
