"""The host's socket into the running relay. It runs operations, and turns the dashboard and the API on and off.

This is all of the package that a relay imports while they are off.
"""

import asyncio
import functools
import logging
from typing import TYPE_CHECKING, Any

from relay.manage.live import Live
from relay.state.audit import HOST
from sidecar import rpc
from sidecar.errors import PlainError

if TYPE_CHECKING:
    from .ports import Ports

log = logging.getLogger(__name__)
FACT = "web"


class Switch:
    def __init__(self, live: Live) -> None:
        self._live, self._changing = live, asyncio.Lock()

    async def run(self) -> None:
        core = self._live.core
        for name, how in self._wanted().items():
            try:
                await self._ports.open(name, **how)
            except PlainError as error:
                log.error("The %s is off. %s", name, error)
        await rpc.serve(core.home.socket("relay", "manage"), {"run": self._run, "on": self._on, "off": self._off})

    @functools.cached_property
    def _ports(self) -> "Ports":
        from relay.manage.site import Site

        from .ports import Ports

        return Ports(Site.of(self._live))

    async def _run(self, operation: str, arguments: dict[str, Any]) -> Any:
        from relay.manage.operations import everything
        from relay.manage.site import Site

        return await everything()[operation].run(Site.of(self._live), arguments, "relayctl")

    async def _on(self, what: str, pem: str = "", **how: Any) -> dict[str, Any]:
        """It stays as it was, unless told how."""
        async with self._changing:
            how = how or self._wanted().get(what, {})
            opened = await self._ports.open(what, pem=pem, **how)
            self._keep(self._wanted() | {what: how}, f"{what} on", lan=bool(how.get("lan")))
        return opened

    async def _off(self, what: str) -> None:
        async with self._changing:
            if what in (wanted := self._wanted()):
                await self._ports.close(what)
                self._keep({name: how for name, how in wanted.items() if name != what}, f"{what} off")

    def _wanted(self) -> dict[str, Any]:
        return self._live.core.database.fact(FACT) or {}

    def _keep(self, wanted: dict[str, Any], event: str, **details: Any) -> None:
        self._live.core.database.set_fact(FACT, wanted)
        self._live.core.audit.record(event, HOST, **details)
        log.info("Turned the %s.", event)
