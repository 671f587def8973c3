"""Work that is done in order for one key, and side by side for different keys."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

Key = TypeVar("Key")


class Workers(Generic[Key]):
    def __init__(self, tasks: asyncio.TaskGroup, step: Callable[[Key], Awaitable[bool]]) -> None:
        """`step` takes the key's next piece of work from the database, and says whether there was one."""
        self._tasks, self._step = tasks, step
        self._running: dict[Key, asyncio.Task[None]] = {}

    def wake(self, key: Key) -> None:
        if key not in self._running:
            self._running[key] = self._tasks.create_task(self._work(key))

    def cancel(self, key: Key) -> None:
        if task := self._running.pop(key, None):
            task.cancel()

    async def _work(self, key: Key) -> None:
        while await self._step(key):
            pass
        del self._running[key]
