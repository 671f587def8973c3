"""The one stretch of time in which the relay may do what is otherwise the host's alone.

The vault and totp each keep their own. Only a store's creation brings the entry, so one that is older counts as
closed, and nothing opens it again. The relay closes it before any model has a turn.
"""

import functools
import time
from collections.abc import Callable
from typing import Any

from .errors import RefusedError
from .sealed import Entries, SealedStore

ENTRY, SECONDS = "/first-run", 3600
NEW_STORE: Entries = {ENTRY: {}}


class Window:
    def __init__(self, store: SealedStore) -> None:
        """The hour begins at the service's first start."""
        self._store = store
        if store.entries().get(ENTRY) == {}:
            self.note(opened=time.time())

    def notes(self) -> dict[str, Any]:
        return dict(self._store.entries().get(ENTRY, {}))

    def note(self, **notes: Any) -> None:
        with self._store.edit() as entries:
            entries[ENTRY] |= notes

    def is_open(self) -> bool:
        if not (within := 0 <= time.time() - self.notes().get("opened", 0) < SECONDS):
            self.close()  # so that no change of the clock opens it again
        return bool(within)

    def close(self) -> None:
        if ENTRY in self._store.entries():
            with self._store.edit() as entries:
                entries.pop(ENTRY, None)

    def offer(self, *operations: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
        """What its socket serves."""
        guarded = {each.__name__: functools.partial(self._within, each) for each in operations}
        return guarded | {"is_open": self.is_open, "close": self.close}

    def _within(self, operation: Callable[..., Any], /, **arguments: Any) -> Any:
        if not self.is_open():
            raise RefusedError(
                "Set-up may do that only in a new installation's first hour. On the host, use "
                "`relayctl vault add local --upstream URL`, `relayctl auth setup` or `relayctl ton create`."
            )
        return operation(**arguments)
