"""The host's socket into the running relay. It runs operations, and turns the dashboard and the API on and off.

This is all of the package that a relay imports while they are off.
"""

import functools
import logging
from typing import TYPE_CHECKING, Any

from relay.manage.live import Live
from sidecar import rpc
from sidecar.errors import PlainError

if TYPE_CHECKING:
    from .ports import Ports

log = logging.getLogger(__name__)
FACT = "web"


class Switch:
    def __init__(self, live: Live) -> None:
        self._live = live

    async def run(self) -> None:
        core = self._live.core
        for name, how in (core.database.fact(FACT) or {}).items():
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

    async def _on(self, what: str, **how: Any) -> dict[str, Any]:
        opened = await self._ports.open(what, **how)
        self._keep(self._ports.wanted)
        return opened

    async def _off(self, what: str) -> None:
        await self._ports.close(what)
        self._keep({name: how for name, how in (self._live.core.database.fact(FACT) or {}).items() if name != what})

    def _keep(self, wanted: dict[str, Any]) -> None:
        self._live.core.database.set_fact(FACT, wanted)
