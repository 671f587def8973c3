"""The ports of the dashboard and the API."""

import asyncio
from typing import Any

from relay import serving
from relay.manage.site import Site

from .dashboard import dashboard
from .door import Door


class Ports:
    def __init__(self, site: Site) -> None:
        self._site, self._tasks = site, dict[str, asyncio.Task[None]]()
        self.wanted: dict[str, Any] = {}

    async def open(self, name: str) -> dict[str, Any]:
        port = self._site.settings.dashboard_port
        if name not in self._tasks:
            self._door = Door(dashboard(self._site), "`relayctl dashboard` on the host prints a new link.")
            listener = serving.listen(port, "RELAY_DASHBOARD_PORT")
            self._tasks[name] = self._site.live.core.tasks.create_task(serving.serve(self._door, listener))
            self.wanted[name] = {}
        return {"link": self._door.link(f"http://127.0.0.1:{port}")}

    async def close(self, name: str) -> None:
        if task := self._tasks.pop(name, None):
            task.cancel()
