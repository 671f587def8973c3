"""One sandbox for each workspace. It starts when a turn first needs it, and stops when it has long been idle."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from agent_runner.channel import Stream
from relay.identity import Person, Turn
from relay.outbox.quoting import inline
from relay.policy.marks import Marks, conversation_of
from relay.settings import Settings
from sidecar import rpc
from sidecar.errors import RefusedError
from sidecar.host import Folder
from sidecar.tiers import Tier

from .occupancy import Occupancy
from .program import Program
from .sandbox import Link, Result, Sandbox, Terms

EMPTY_SECONDS = 3  # how long to keep a sandbox that holds nothing, where a new one takes no time to start
BUSY = "The sandbox must start again for this, and a background job is using it. Wait, or see /background."
NONE_FREE = "No sandbox came free: other work is using this one, or all of `RELAY_MAX_SANDBOXES`. Try again later."


class Backend(Protocol):
    starts_at_once: bool
    host: rpc.Client | rpc.Local

    def start(self, workspace: str, tier: Tier, writable: frozenset[str]) -> Link: ...


class Gate(Protocol):
    def authority(self) -> str: ...

    def serve(self, sandbox: str, stream: Stream) -> Awaitable[None]: ...


@dataclass(frozen=True)
class Shape:
    """All that a sandbox's mounts depend on. When any of it changes, the sandbox starts again."""

    person: Person
    tier: Tier
    folders: tuple[Folder, ...]
    writable: frozenset[str]


@dataclass
class Running:
    shape: Shape
    turn: Turn  # the one that it was started for
    sandbox: Sandbox = field(default_factory=Sandbox)
    calls: int = 0
    long_calls: int = 0
    used_at: float = 0

    @property
    def workspace(self) -> str:
        return self.shape.person.workspace


class Sandboxes:
    def __init__(
        self,
        tasks: asyncio.TaskGroup,
        backend: Backend,
        gate: Gate,
        occupancy: Occupancy,
        marks: Marks,
        settings: Settings,
    ) -> None:
        self._tasks, self._backend, self._gate = tasks, backend, gate
        self._occupancy, self._marks, self._settings = occupancy, marks, settings
        self._running: dict[str, Running] = {}
        self.preparations: list[Callable[[Turn], Awaitable[None]]] = []  # awaited before every call

    @contextlib.contextmanager
    def lent_to(self, turn: Turn) -> Iterator[None]:
        """If the turn is cut short, all that it started ends with it, unless another turn is at work there."""
        cut_short = False
        try:
            yield
        except asyncio.CancelledError:
            cut_short = True
            raise
        finally:
            if self._occupancy.leave(turn) and (running := self._running.get(turn.sandbox)):
                running.used_at = time.monotonic()
                if (
                    turn.only_looks
                    or running.shape.writable & turn.writable
                    or (cut_short and self.is_idle(turn.sandbox))
                ):
                    running.sandbox.stop()

    async def folders(self, person: Person) -> tuple[Folder, ...]:
        if person.tier != Tier.FULL_ACCESS:
            return ()
        return tuple(Folder(**each) for each in await self._backend.host.call("folders", workspace=person.workspace))

    async def call(
        self,
        turn: Turn,
        tool: str,
        arguments: dict[str, Any],
        output: int = 0,
        tier: Tier | None = None,
        seconds: float = 0,
    ) -> Result:
        """`seconds` is for a background job, which may take longer than a command."""
        async with self.visit(turn, tier, long=bool(seconds)) as sandbox:
            return await sandbox.call(tool, arguments, turn, self._terms(turn, seconds, output))

    async def start(self, turn: Turn, name: str, command: list[str], variables: dict[str, str]) -> Program:
        """It lives until it is closed or its sandbox stops. Talk to it only during a `visit`."""
        async with self.visit(turn, marks_back=False) as sandbox:
            return await sandbox.attach(name, command, variables, self._terms(turn))

    @contextlib.asynccontextmanager
    async def visit(
        self, turn: Turn, tier: Tier | None = None, long: bool = False, marks_back: bool = True
    ) -> AsyncIterator[Sandbox]:
        """Opens the gate to this turn until it leaves `lent_to`. Marks go in now, and come back at the end.

        Without `marks_back`, the caller must carry them for whatever it gives the model.
        """
        workspace, tier = turn.person.workspace, Tier.READ_ONLY if turn.only_looks else tier or turn.person.tier
        for prepare in self.preparations:
            await prepare(turn)
        running = await self._obtain(Shape(turn.person, tier, await self.folders(turn.person), turn.writable), turn)
        self._occupancy.enter(turn)
        self._marks.carry(conversation_of(turn), workspace)
        for folder in running.shape.folders:  # anything may lie there, and we cannot tell what a command reads
            self._marks.add(workspace, f"the host folder {folder.name}")
        running.calls, running.long_calls = running.calls + 1, running.long_calls + long
        try:
            yield running.sandbox
        finally:
            running.calls, running.long_calls = running.calls - 1, running.long_calls - long
            if marks_back:
                self._marks.carry(workspace, conversation_of(turn))

    async def store(self, turn: Turn, path: str, encoded: str, preview: int) -> str:
        """Returns the start of the file's text. A read-only workspace is opened for this one call."""
        self._marks.add(turn.person.workspace, "an attachment")
        tier = Tier.WRITE_LOCAL if turn.person.tier == Tier.READ_ONLY else None
        result = await self.call(turn, "store", {"path": path, "encoded": encoded, "limit": preview}, 2 * preview, tier)
        if result.code != 0:
            raise RefusedError(f"That file could not be saved in the workspace. {inline(result.text)}")
        return result.text

    def stop_all(self) -> None:
        for running in self._running.values():
            running.sandbox.stop()

    def stop_if_idle(self, workspace: str) -> bool:
        """Returns whether nothing is left that has the workspace's files before it."""
        if (idle := self.is_idle(workspace)) and (running := self._running.get(workspace)):
            running.sandbox.stop()
        return idle and not any(each.turn.only_looks and each.workspace == workspace for each in self._running.values())

    def tidy(self, still_holds: Callable[[Turn], bool]) -> None:
        """Stops those that are idle, and those whose person was banned or moved to another tier."""
        for running in self._running.values():
            patience = self._settings.sandbox_idle_seconds
            if running.sandbox.empty and self._backend.starts_at_once:
                patience = min(patience, EMPTY_SECONDS)
            idle = self.is_idle(running.turn.sandbox) and time.monotonic() - running.used_at > patience
            if idle or not still_holds(running.turn):
                running.sandbox.stop()

    def _terms(self, turn: Turn, seconds: float = 0, output: int = 0) -> Terms:
        settings = self._settings
        limits = seconds or settings.command_timeout_seconds, output or settings.command_output_bytes
        return Terms(*limits, settings.workspace_megabytes, self._gate.authority(), turn.memory)

    async def _obtain(self, shape: Shape, turn: Turn) -> Running:
        key, deadline = turn.sandbox, time.monotonic() + self._settings.command_timeout_seconds
        while time.monotonic() < deadline:
            if running := self._running.get(key):
                if running.shape == shape and not running.sandbox.stopping:
                    return running
                if running.long_calls and not running.sandbox.stopping:
                    raise RefusedError(BUSY)
                if not running.calls:
                    running.sandbox.stop()
            elif len(self._running) < self._settings.max_sandboxes:
                self._running[key] = Running(shape, turn)
                self._tasks.create_task(self._keep(key))
                continue
            elif idle := [each for each in self._running.values() if self.is_idle(each.turn.sandbox)]:
                min(idle, key=lambda each: each.used_at).sandbox.stop()
            await asyncio.sleep(0.02)
        raise RefusedError(NONE_FREE)

    async def _keep(self, key: str) -> None:
        workspace = (running := self._running[key]).workspace
        try:
            link = self._backend.start(workspace, running.shape.tier, running.shape.writable)
            await running.sandbox.live(link, partial(self._gate.serve, key))
        finally:
            del self._running[key]

    def is_idle(self, sandbox: str) -> bool:
        return not self._occupancy.turn_in(sandbox)
