"""Each workspace has a shelf: a second workspace, which its sandbox sees read-only.

Only a sandbox that runs nothing but our own two tools ever writes there. The mount is always there, so a running
sandbox sees a change without a restart.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from weakref import WeakSet

from agent_runner.channel import Stream
from agent_runner.environment import SHELF_PREFIX
from agent_runner.packing import Files, encoded
from relay.identity import Person, Turn
from relay.state.database import Database
from sidecar.errors import RefusedError, UnreachableError
from sidecar.tiers import Tier

from .pool import Backend
from .sandbox import Sandbox, Terms

log = logging.getLogger(__name__)

TERMS = Terms(seconds=60, output=1 << 20, megabytes=10_000)


class Parcel(NamedTuple):
    stamp: str  # changes whenever the files do
    files: Callable[[], Files]  # called only if the shelf lacks this stamp; a refusal leaves the folder empty


class Shelves:
    def __init__(self, database: Database, backend: Backend) -> None:
        self._database, self._backend = database, backend
        self.suppliers: list[Callable[[Person], Mapping[str, Parcel]]] = []  # each gives parcels by folder name
        self._held: dict[str, dict[str, str]] = {}
        self._served: WeakSet[Turn] = WeakSet()
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def look_again(self) -> None:
        """Without this, the suppliers are asked once in a turn."""
        self._served.clear()

    async def stock(self, turn: Turn) -> None:
        if turn in self._served:
            return
        async with self._locks[shelf := SHELF_PREFIX + turn.person.workspace]:
            parcels = {name: each for supply in self.suppliers for name, each in supply(turn.person).items()}
            wanted = {name: each.stamp for name, each in parcels.items()}
            # What a shelf holds is forgotten at a restart, so one that was lost or half filled is mended.
            erased = wanted and not self._database.fact(shelf)
            if (self._held.pop(shelf, None) != wanted or erased) and (wanted or self._database.fact(shelf)):
                self._database.set_fact(shelf, True)
                await self._fill(shelf, parcels, turn)
                self._database.set_fact(shelf, bool(wanted))
            self._held[shelf] = wanted
        self._served.add(turn)

    async def _fill(self, shelf: str, parcels: Mapping[str, Parcel], turn: Turn) -> None:
        async def call(tool: str, **arguments: Any) -> str:
            if (result := await sandbox.call(tool, arguments, turn, TERMS)).code != 0:
                raise UnreachableError(f"The skills could not be put in the sandbox. Check the disk. {result.text}")
            return result.text

        sandbox = Sandbox()
        living = asyncio.create_task(sandbox.live(self._backend.start(shelf, Tier.WRITE_LOCAL, frozenset()), _hang_up))
        try:
            missing = await call("take_stock", wanted={name: each.stamp for name, each in parcels.items()})
            for name in missing.splitlines():
                await call("shelve", name=name, stamp=parcels[name].stamp, files=encoded(_opened(name, parcels[name])))
        finally:
            sandbox.stop()
            await living


def _opened(name: str, parcel: Parcel) -> Files:
    try:
        return parcel.files()
    except RefusedError as error:
        log.warning("%s is left off the shelf. %s", name, error)
        return {}


async def _hang_up(_: Stream) -> None:
    """Filling a shelf needs no network."""
