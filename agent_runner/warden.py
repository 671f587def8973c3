"""Ends every process in the sandbox when together they take too many tasks, too much memory or too much disk.

It stands in for the cgroups and disk quotas that a plain user cannot set up. It looks ten times a second, so a
limit can be overshot by that much.
"""

import asyncio
import contextlib
import ctypes
import os
import resource
import signal
import time
from functools import partial
from pathlib import Path

from .environment import HOST_FOLDERS, MOST_MEMORY, MOST_TASKS, SCRATCH, WORKSPACE
from .processes import Processes, bash

LOOK_SECONDS, MEASURE_SECONDS, SLACK = 0.1, 15, 1 << 20
PR_SET_DUMPABLE, MEGABYTE, FILE_TOO_LARGE = 4, 10**6, 128 + signal.SIGXFSZ
MEASURE = f"du -sxk {WORKSPACE} 2>&- || {{ chmod -R u+rX {WORKSPACE} 2>&-; du -sxk {WORKSPACE} 2>&-; }}"


def protect_ourselves() -> None:
    """No command can signal process 1, or trace it once it is not dumpable. The host's kernel kills us first."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Path("/proc/self/oom_score_adj").write_text("1000")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0)


def others() -> list[Path]:
    if SCRATCH:  # macOS has no /proc
        return []
    return [Path("/proc", name) for name in os.listdir("/proc") if name.isdecimal() and name != "1"]  # noqa: PTH208


class Warden:
    def __init__(self, processes: Processes) -> None:
        self.alarm = ""  # why everything was ended, for the next result to carry
        self._processes, self._measuring = processes, asyncio.Lock()
        self._room = self._used = self._free = self._lost = 0
        self._measured_at = 0.0

    async def admit(self, megabytes: int) -> int:
        """Returns how large a file the next tool may write. In a full workspace it can only delete."""
        if not self._room:
            self._room = megabytes * MEGABYTE
            await self._measure()
        if self._used > self._room:
            return 0
        writes_to_host = any(os.access(each, os.W_OK) for each in Path(HOST_FOLDERS).glob("*"))
        return resource.RLIM_INFINITY if writes_to_host else self._room

    async def report(self, code: int | None) -> str:
        """What the model must be told after a tool has run."""
        if self._used > self._room or code == FILE_TOO_LARGE or self._may_be_full():
            await self._measure()
        alarm, self.alarm = self.alarm, ""
        if self._used > self._room:
            alarm += (
                f"\n[The workspace is full: {self._used // MEGABYTE} of {self._room // MEGABYTE} MB. Nothing can be "
                "written until files are deleted, or the owner raises RELAY_WORKSPACE_MEGABYTES.]"
            )
        return alarm

    async def watch_processes(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            found = others()
            usage = [(1, 0)] * len(found) if len(found) > MOST_TASKS else [_usage(each) for each in found]
            if sum(tasks for tasks, _ in usage) > MOST_TASKS:
                self._end_all(f"more than {MOST_TASKS} processes and threads")
            elif sum(memory for _, memory in usage) > MOST_MEMORY:
                self._end_all(f"more than {MOST_MEMORY >> 20} MiB of memory")

    async def watch_disk(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            overdue = time.monotonic() - self._measured_at > MEASURE_SECONDS
            if self._measured_at and (self._may_be_full() or (overdue and others())):
                await self._measure()

    def _may_be_full(self) -> bool:
        """Counting files is slow, so it waits until the whole disk has lost half of what the workspace had left.

        Only losses are added up, since other programs free space meanwhile.
        """
        before, self._free = self._free, _free()
        self._lost += max(before - self._free, 0)
        return self._lost > max((self._room - self._used) // 2, SLACK)

    async def _measure(self) -> None:
        async with self._measuring:
            self._free, self._lost, before = _free(), 0, self._used
            text, _ = await self._processes.run(partial(bash, MEASURE), 1000, 0, asyncio.Future())
            self._used = max((1024 * int(word) for word in text.split() if word.isdecimal()), default=before)
            if self._measured_at and self._used > max(self._room, before):
                self._end_all("too much disk")
            self._measured_at = time.monotonic()

    def _end_all(self, what: str) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)
            self.alarm = f"\n[Every process in the sandbox was killed: together they used {what}.]"


def _usage(process: Path) -> tuple[int, int]:
    """Threads, and bytes of memory. A file that is open but has no name counts as memory."""
    tasks, memory = 1, 0
    with contextlib.suppress(OSError):
        tasks = (process / "task").stat().st_nlink - 2
        _, resident, shared, *_ = map(int, (process / "statm").read_text().split())
        memory = (resident - shared) * resource.getpagesize()
        for descriptor in (process / "fd").iterdir():
            with contextlib.suppress(OSError):
                memory += 512 * found.st_blocks if (found := descriptor.stat()).st_nlink == 0 else 0
    return tasks, memory


def _free() -> int:
    disk = os.statvfs(WORKSPACE)
    return disk.f_bfree * disk.f_frsize
