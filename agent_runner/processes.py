"""Runs one tool in a process of its own, keeps the two ends of its output, and can end all that it started."""

import asyncio
import contextlib
import fcntl
import os
import resource
import signal
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NoReturn

from .environment import ENVIRONMENT

TAG = "RELAY_COMMAND"
RESET_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT)  # we ignore them, and a command would inherit that


def bash(command: str) -> NoReturn:
    execute(["bash", "-c", command], {}, "/bin/bash")


def execute(command: list[str], variables: dict[str, str], program: str = "") -> NoReturn:
    for number in RESET_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    if any("npx" in word for word in command):
        with contextlib.suppress(OSError):  # it fails without this folder, which a new workspace lacks
            Path(ENVIRONMENT["npm_config_prefix"], "lib").mkdir(parents=True, exist_ok=True)
    os.execvpe(program or command[0], command, ENVIRONMENT | variables | {TAG: str(os.getpid())})


class Output:
    """The first and last `limit / 2` bytes, in flat memory."""

    def __init__(self, limit: int) -> None:
        self._half, self._total = limit // 2, 0
        self._head, self._tail = bytearray(), bytearray()

    def add(self, data: bytes) -> None:
        self._total += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._half]

    def text(self) -> str:
        cut = self._total - len(self._head) - len(self._tail)
        gap = f"\n[{cut} bytes cut: write the output to a file to read it all]\n" if cut else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")


class Processes:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._exits: dict[int, asyncio.Future[int]] = {}
        self._loop.add_signal_handler(signal.SIGCHLD, self._reap)

    async def run(
        self, tool: Callable[[], str], limit: int, largest_file: int, interrupt: Awaitable[object]
    ) -> tuple[str, int | None]:
        """Returns when the process does, even if it left others running. No exit code means interrupted."""
        interrupted, output = asyncio.ensure_future(interrupt), Output(limit)
        pipe, sink = os.pipe()
        os.set_blocking(pipe, False)
        self._loop.add_reader(pipe, self._collect, pipe, output)
        try:
            pid = os.fork() or _become(tool, sink, largest_file)
            exited = self._exits[pid] = self._loop.create_future()
            await asyncio.wait([exited, interrupted], return_when=asyncio.FIRST_COMPLETED)
            if not exited.done():
                _kill_tree(pid)
            self._collect(pipe, output)  # our own end of the pipe is still open, so this cannot close it
            return output.text(), exited.result() if exited.done() else None
        finally:
            interrupted.cancel()
            os.close(sink)

    def _collect(self, pipe: int, output: Output) -> None:
        """Goes on after the command, so that what it left running is never blocked or killed by writing."""
        with contextlib.suppress(BlockingIOError):
            if data := os.read(pipe, fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ) if sys.platform == "linux" else 1 << 16):
                output.add(data)
            else:
                self._loop.remove_reader(pipe)
                os.close(pipe)

    def _reap(self) -> None:
        """As process 1 we also inherit every orphan."""
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if exited := self._exits.pop(ended[0], None):
                    code = os.waitstatus_to_exitcode(ended[1])
                    exited.set_result(code if code >= 0 else 128 - code)


def _become(tool: Callable[[], str], sink: int, largest_file: int) -> NoReturn:
    code = 1
    try:
        for number, source in enumerate((os.open(os.devnull, os.O_RDONLY), sink, sink)):
            os.dup2(source, number)
        os.setsid()
        os.nice(10)
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
        try:
            text, code = tool(), 0
        except (OSError, ValueError) as error:
            text = str(error)
        with os.fdopen(sink, "wb") as output:
            output.write(text.encode(errors="replace"))
    finally:
        os._exit(code)


def _kill_tree(leader: int) -> None:
    """The command's process group, and whatever left it but still carries the command's tag."""
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(OSError):
            kill(leader, signal.SIGKILL)
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"{TAG}={leader}".encode() in (process / "environ").read_bytes().split(b"\0"):
                os.kill(int(process.name), signal.SIGKILL)
