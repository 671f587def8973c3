"""Starts the accounts' parts once that provider is added. Until then none of them is even imported."""

import asyncio

from relay.core import Core
from relay.inbox.intake import Intake
from relay.providers.providers import Providers


class Account:
    def __init__(self, core: Core, providers: Providers, intake: Intake) -> None:
        self._core, self._providers, self._intake = core, providers, intake
        self._running: asyncio.Task[None] | None = None

    def tick(self) -> None:
        if "account" in self._providers.connected and not self._running:
            self._running = self._core.tasks.create_task(self._run())
        elif "account" not in self._providers.connected and self._running:
            self._running.cancel()
            self._running = None

    async def _run(self) -> None:
        from .desk import Desk
        from .events import Events

        desk = Desk(self._core, self._providers)
        await desk.introduce_bot()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(desk.serve())
            if port := self._core.settings.account_port:
                from . import api

                tasks.create_task(api.serve(desk, port))
            tasks.create_task(Events(desk, self._intake).run())
