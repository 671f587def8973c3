"""Approvals that totp has sealed. Each stays on record, through any crash, until its approver is told how it ended."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from relay.state.database import Database
from sidecar.seals import SECONDS

FACT = "unsettled approvals"


class Seals:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._fresh: dict[str, tuple[str, float]] = {}  # never stored: after a restart, nothing is signed

    def keep(self, digest: str, seal: str, approver: int, title: str) -> None:
        self._fresh[digest] = seal, time.monotonic() + SECONDS
        self._database.set_fact(FACT, self.unsettled() | {digest: {"approver": approver, "title": title}})

    @contextlib.contextmanager
    def using(self, digest: str) -> Iterator[str]:
        try:
            yield self._fresh.get(digest, ("", 0))[0]
        finally:
            self._fresh.pop(digest, None)

    def is_in_use(self, digest: str) -> bool:
        return time.monotonic() < self._fresh.get(digest, ("", 0))[1]

    def unsettled(self) -> dict[str, Any]:
        return dict(self._database.fact(FACT) or {})

    def forget(self, digest: str) -> None:
        self._database.set_fact(FACT, {other: each for other, each in self.unsettled().items() if other != digest})
