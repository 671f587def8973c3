"""The sandbox's first process.

Holds: nothing.
Hostile input: all of it. It shares the sandbox with whatever the model runs, so the relay does not trust it either.
Never: has a link to the outside but its standard input and output.

A stream from the relay carries one line, `[tool, arguments, terms]`, and gets one JSON object back. If the relay
ends its half early, the tool is killed. `attach` keeps the stream: see `programs.py`. A stream to the relay is one
proxy connection.
"""

import asyncio
import contextlib
import json
import os
import socket
import stat
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import bare, browsing, changes, files, packing, programs, shelf, snapshots
from .channel import LARGEST_FRAME, MOST_STREAMS, Channel, Stream, splice
from .environment import AUTHORITY, MEMORY, PROXY_PORT, SCRATCH, WORKSPACE
from .processes import Processes, bash
from .warden import Warden, others, protect_ourselves

TOOLS: dict[str, Callable[..., str]] = {
    "bash": bash,
    "snapshot": snapshots.snapshot,
    "restore": snapshots.restore,
    "changes": changes.changes,
    "pack": packing.pack,
    "take_stock": shelf.take_stock,
    "shelve": shelf.shelve,
    "entries": browsing.entries,
    "put": browsing.put,
    "delete": browsing.delete,
    **files.TOOLS,
}


async def standard_streams() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Under bubblewrap both are one socket; under Docker they are two pipes."""
    if stat.S_ISSOCK(os.fstat(0).st_mode):
        return await asyncio.open_unix_connection(sock=socket.socket(fileno=0), limit=LARGEST_FRAME)
    return await programs.pipes(sys.stdin.buffer, sys.stdout.buffer)


async def main() -> None:
    (bare.refuse_if_unconfined if SCRATCH else protect_ourselves)()
    os.chdir(WORKSPACE)
    processes, connections = Processes(), asyncio.Semaphore(MOST_STREAMS - 8)
    warden = Warden(processes)

    async def run_tool(stream: Stream) -> None:
        line = bytearray()
        while not line.endswith(b"\n") and (data := await stream.read()):
            line += data
        name, arguments, terms = json.loads(line)
        arguments = bare.translated(arguments) if SCRATCH else arguments
        if not os.path.lexists(AUTHORITY):
            Path(AUTHORITY).write_text(terms["authority"])
        with contextlib.suppress(OSError):  # a command may have filled the folder
            Path(MEMORY).write_text(terms["memory"], "utf-8")
        largest_file = await warden.admit(terms["megabytes"])
        if name == "attach":
            return await programs.attach(processes, stream, largest_file, **arguments)
        text, code = await processes.run(
            partial(TOOLS[name], **arguments), terms["output"], largest_file, stream.read()
        )
        text += await warden.report(code)
        text += bare.NO_NETWORK if SCRATCH and code and name == "bash" else ""
        empty = not SCRATCH and not others() and not any(Path("/tmp").iterdir())
        await stream.write(json.dumps({"text": text, "code": code, "empty": empty}, ensure_ascii=False).encode())
        return stream.end()

    async def proxy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async with connections:
            with contextlib.closing(channel.open()) as stream:
                await splice(stream, reader, writer)

    channel = Channel(*await standard_streams(), accept=run_tool, first_number=2)
    if not SCRATCH:
        await asyncio.start_server(proxy, "127.0.0.1", PROXY_PORT, limit=LARGEST_FRAME)
    duties = [asyncio.create_task(each) for each in (channel.run(), warden.watch_processes(), warden.watch_disk())]
    await asyncio.wait(duties, return_when=asyncio.FIRST_COMPLETED)
    if SCRATCH:
        bare.end_all()
    os._exit(0)  # the kernel ends every other process in the sandbox


asyncio.run(main())
