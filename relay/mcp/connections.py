"""The open sessions. Each starts when a call needs it, and ends when it has long been idle."""

import asyncio
import contextlib
import importlib
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from agent_runner.environment import WORKSPACE
from relay.core import Core
from relay.identity import Turn
from relay.sandbox.program import Program

from .store import Server, Tool

if TYPE_CHECKING:
    from .connection import Connection

WITH_UV = ["bash", "-c", 'command -v uv >/dev/null || python3 -m pip install -q --user uv >&2 && exec "$@"', "bash"]
# What is installed stays in the workspace, so only the first start is slow. uv's cache is there already.
INSTALLING = {
    "npm_config_cache": f"{WORKSPACE}/.cache/npm",
    "npm_config_yes": "true",
    "npm_config_prefer_offline": "true",
    "UV_PYTHON_DOWNLOADS": "never",
}


class Connections:
    def __init__(self, core: Core, saw: Callable[[Server, list[Tool]], None]) -> None:
        self._core, self._saw = core, saw
        self._open: dict[tuple[str, str], Connection] = {}
        self._locks = WeakValueDictionary[tuple[str, str], asyncio.Lock]()

    @contextlib.asynccontextmanager
    async def to(self, server: Server, turn: Turn) -> AsyncIterator[tuple["Connection", Turn]]:
        """Yields the turn as the gate will see it. Calls take turns, so that none rides on another's approval."""
        module = await asyncio.to_thread(
            importlib.import_module, f"{__package__}.connection"
        )  # the SDK is slow to load
        inside, sandboxes = server.place_for(turn), self._core.sandboxes
        key = server.name, inside.sandbox
        async with self._locks.setdefault(key, asyncio.Lock()), contextlib.AsyncExitStack() as stack:
            if server.transport == "stdio":
                stack.enter_context(contextlib.nullcontext() if inside is turn else sandboxes.lent_to(inside))
                await stack.enter_async_context(sandboxes.visit(inside))
            if not (held := self._open.get(key)) or not held.alive or held.server != server:
                if held:
                    held.close()
                program = await self._start(server, inside) if server.transport == "stdio" else None
                self._open[key] = module.Connection(self._core, server, program, partial(self._saw, server))
            try:
                yield self._open[key], inside
            finally:
                turn.denials = max(turn.denials, inside.denials)

    def tidy(self, wanted: list[Server]) -> None:
        oldest = time.monotonic() - self._core.settings.sandbox_idle_seconds
        for key, each in list(self._open.items()):
            if each.server not in wanted or not (each.calls or (each.alive and each.used_at > oldest)):
                self._open.pop(key).close()

    async def _start(self, server: Server, turn: Turn) -> Program:
        command = WITH_UV * (server.address[0] in ("uv", "uvx")) + server.address
        return await self._core.sandboxes.start(turn, "It", command, INSTALLING | server.variables)
