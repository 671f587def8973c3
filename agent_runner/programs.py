"""A long-lived program whose standard input and output are one stream from the relay: a runtime, a server or a plugin.

The stream gets an empty line when the program is there, and `{"exited": CODE, "said": END_OF_STDERR}` when it is gone.
If the relay ends the stream, the program and all that it started are killed.
"""

import asyncio
import contextlib
import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import BinaryIO, NoReturn

from .channel import LARGEST_FRAME, Stream
from .environment import SCRATCH
from .processes import Processes, execute

LAST_WORDS, OWN = 1000, "agent_runner."


async def pipes(source: BinaryIO, sink: BinaryIO) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(LARGEST_FRAME)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), source)
    transport, protocol = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, sink)
    return reader, asyncio.StreamWriter(transport, protocol, None, loop)


async def attach(
    processes: Processes, stream: Stream, largest_file: int, command: list[str], variables: dict[str, str]
) -> None:
    (its_input, to_it), (from_it, its_output) = os.pipe(), os.pipe()
    reader, writer = await pipes(os.fdopen(from_it, "rb", 0), os.fdopen(to_it, "wb", 0))
    await stream.write(b"\n")
    printing = asyncio.create_task(_pass_output(reader, stream))
    try:
        become = partial(_become, its_input, its_output, command, variables)
        said, code = await processes.run(become, LAST_WORDS, largest_file, _pass_input(stream, writer))
    finally:
        writer.transport.abort()
        os.close(its_input)
        os.close(its_output)
    with contextlib.suppress(TimeoutError):  # something that it left behind may hold the pipe open
        await asyncio.wait_for(printing, 1)
    await stream.write(f"\n{json.dumps({'exited': code, 'said': said})}\n".encode())
    stream.end()


def _become(its_input: int, its_output: int, command: list[str], variables: dict[str, str]) -> NoReturn:
    """A command that names a module of ours runs on this Python, and starts in our folder."""
    os.dup2(its_input, 0)
    os.dup2(its_output, 1)
    if SCRATCH and command[0].startswith(f"{OWN}adapters"):
        raise ValueError("On macOS an outside runtime needs Compose, since a sandbox has no network here.")
    if command[0].startswith(OWN):
        os.chdir(Path(__file__).parents[1])
        command = [sys.executable, "-S", "-s", "-m", *command]
    try:
        execute(command, variables)
    except OSError as error:
        raise ValueError(f"Cannot start {command[0]}: {error.strerror}.") from error


async def _pass_input(stream: Stream, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(ConnectionError):
        while data := await stream.read():
            writer.write(data)  # no waiting: one that has stopped reading must still be killed when the stream ends


async def _pass_output(reader: asyncio.StreamReader, stream: Stream) -> None:
    while data := await reader.read(LARGEST_FRAME):
        with contextlib.suppress(ConnectionError):
            await stream.write(data)
