"""One sandbox for each workspace. It starts when a turn first needs it, and stops when it has long been idle."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any, Protocol

from agent_runner.channel import Stream
from relay.identity import Person, Tier, Turn
from relay.policy.marks import Marks, conversation_of
from relay.settings import Settings

from .occupancy import Occupancy
from .sandbox import Link, Result, Sandbox

Serve = Callable[[str, Stream], Awaitable[None]]
EMPTY_SECONDS = 3  # how long to keep a sandbox that holds nothing, where a new one takes no time to start


class Backend(Protocol):
    starts_at_once: bool

    def start(self, workspace: str, tier: Tier) -> Link: ...


class Sandboxes:
    def __init__(
        self,
        tasks: asyncio.TaskGroup,
        backend: Backend,
        serve: Serve,
        occupancy: Occupancy,
        marks: Marks,
        settings: Settings,
    ) -> None:
        self._tasks, self._backend, self._serve = tasks, backend, serve
        self._occupancy, self._marks, self._settings = occupancy, marks, settings
        self._running: dict[Person, Sandbox] = {}
        self._used_at: dict[Person, float] = {}

    @contextlib.contextmanager
    def lent_to(self, turn: Turn) -> Iterator[None]:
        """If the turn is cut short, all that it started ends with it, unless another turn is at work there."""
        try:
            yield
        except asyncio.CancelledError:
            self._leave(turn)
            self.stop_if_idle(turn.person)
            raise
        finally:
            self._leave(turn)

    async def call(self, turn: Turn, tool: str, arguments: dict[str, Any]) -> Result:
        workspace, settings = turn.person.workspace, self._settings
        self._occupancy.enter(turn)
        self._marks.carry(conversation_of(turn), workspace)
        sandbox = await self._sandbox(turn.person)
        try:
            limits = settings.command_timeout_seconds, settings.command_output_bytes
            return await sandbox.call(tool, arguments, turn, *limits)
        finally:
            self._marks.carry(workspace, conversation_of(turn))

    def stop(self, person: Person) -> None:
        if sandbox := self._running.get(person):
            sandbox.stop()

    def stop_if_idle(self, person: Person) -> None:
        if self._is_idle(person):
            self.stop(person)

    def tidy(self, find: Callable[[int], Person | None]) -> None:
        """Stops those that are idle, and those whose person was banned or moved to another tier."""
        for person, sandbox in self._running.items():
            patience = EMPTY_SECONDS if sandbox.empty and self._backend.starts_at_once else math.inf
            idle = self._is_idle(person) and self._idle_seconds(person) > min(
                patience, self._settings.sandbox_idle_seconds
            )
            if idle or find(person.id) != person:
                self.stop(person)

    async def _sandbox(self, person: Person) -> Sandbox:
        while not (sandbox := self._running.get(person)) or sandbox.stopping:
            in_the_way = [other for other in self._running if other.workspace == person.workspace]
            if not in_the_way and len(self._running) < self._settings.max_sandboxes:
                self._running[person] = sandbox = Sandbox()
                self._tasks.create_task(self._keep(person, sandbox))
                break
            longest_idle = sorted(filter(self._is_idle, self._running), key=self._idle_seconds)[-1:]
            for other in in_the_way or longest_idle:
                self.stop(other)
            await asyncio.sleep(0.02)
        return sandbox

    async def _keep(self, person: Person, sandbox: Sandbox) -> None:
        try:
            await sandbox.live(
                self._backend.start(person.workspace, person.tier), partial(self._serve, person.workspace)
            )
        finally:
            del self._running[person]

    def _leave(self, turn: Turn) -> None:
        if self._occupancy.leave(turn):
            self._used_at[turn.person] = time.monotonic()

    def _is_idle(self, person: Person) -> bool:
        return not self._occupancy.turn_in(person.workspace)

    def _idle_seconds(self, person: Person) -> float:
        return time.monotonic() - self._used_at.get(person, 0)
