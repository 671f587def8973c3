"""The persona's parts, joined, and the work that they have under way."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

from relay.agent.turns import OUR_FAULT, Turns
from relay.providers.providers import Providers
from sidecar.errors import PlainError, RefusedError

from .actions import SocialActions
from .heartbeat import Heartbeat
from .ideas import Ideas
from .networks import Networks
from .persona import Persona
from .seen import Seen
from .writes import Writes

log = logging.getLogger(__name__)
AFTER_A_FAULT_SECONDS = 10


class Running:
    def __init__(self, turns: Turns, providers: Providers) -> None:
        self.core = core = turns.core
        self.networks, seen = Networks(providers), Seen(core.database)
        self.writes = Writes(core, self.networks)
        self.ideas = Ideas(core, self.networks, self.writes)
        self.actions = SocialActions(core, turns.reception.memory, self.networks, seen, self.writes, self.ideas)
        self.persona = Persona(turns, self.actions.own())
        self.heartbeat = Heartbeat(core, self.networks, seen, self.writes, self.persona)
        self._work: dict[str, asyncio.Task[Any]] = {}

    def tick(self, connected: bool) -> None:
        switches = self.core.switches.of()
        if switches.get("halted"):
            for task in self._work.values():
                task.cancel()
        elif connected and switches["work"] == "running":
            for write in self.writes.due():
                if (lane := f"post on {write.service}") not in self._work:
                    self._start(lane, self.writes.send_post(write))
            if self.heartbeat.is_due() and "heartbeat" not in self._work and self.core.roster.admin():
                self._start("heartbeat", self.heartbeat.beat())

    async def attend(self, name: str, work: Coroutine[Any, Any, str]) -> str:
        """Work that the owner waits for. It is a task of its own, so that /shutdown ends it and not the command."""
        if name in self._work or self.core.switches.of()["work"] != "running":
            work.close()
            busy = f"The last {name} is still running. Wait for it."
            raise RefusedError(busy if name in self._work else "All work is paused. Send /resume first.")
        await asyncio.wait([task := self._start(name, work)])
        return "/shutdown has ended that." if task.cancelled() else task.result()

    def _start(self, name: str, work: Coroutine[Any, Any, str | None]) -> asyncio.Task[str]:
        async def guarded() -> str:
            try:
                return await work or ""
            except PlainError as error:
                return str(error)
            except Exception:  # the chats must go on without it
                log.exception("The persona's %s failed.", name)
                await asyncio.sleep(AFTER_A_FAULT_SECONDS)
                return OUR_FAULT

        self._work[name] = task = self.core.tasks.create_task(guarded())
        task.add_done_callback(lambda _: self._work.pop(name))
        return task
