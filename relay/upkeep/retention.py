"""The bounds that no feature keeps for itself. docs/running.md lists them all.

Each step is one small statement, and the turns run between steps. Tables are named, since they are every layer's.
"""

import asyncio
import contextlib
import logging
import shutil
import sqlite3
import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy.exc import OperationalError

from relay.alerts import Alerts
from relay.sandbox import errands
from relay.sandbox.pool import Backend
from relay.state.database import Database
from sidecar.errors import PlainError

log = logging.getLogger(__name__)

DAY, ROWS, PAGES, PAUSE, FIRST_SECONDS, EVERY_SECONDS = 86_400, 100, 256, 0.01, 120, 3600
WARNED, GRACE_DAYS, WORTH_A_VACUUM, INCREMENTAL = "history over its limit since", 14, 100 * 10**6, 2

HAS_ENDED = """EXISTS (SELECT 1 FROM conversations old JOIN conversations new USING (chat, topic, person)
    WHERE old.id = {} AND old.aside IS NULL AND new.aside IS NULL AND new.id > old.id)"""
LAST_USED = "(SELECT at FROM entries WHERE conversation = conversations.id ORDER BY id DESC LIMIT 1)"
OLD_GUEST = f"topic < 0 AND {LAST_USED} < :now - 30 * {DAY}"
GONE = "NOT EXISTS (SELECT 1 FROM conversations WHERE id = {})"
STALE = (
    ("spending", "day < date(:now, 'unixepoch', '-5 years')"),
    ("social_writes", f"at < :now - 365 * {DAY} AND (idea IS NULL OR idea NOT IN (SELECT id FROM social_ideas))"),
    ("news", "id <= (SELECT max(id) FROM news) - 10000"),
    ("conversations", OLD_GUEST),
    (
        "conversations",
        f"{LAST_USED} IS NULL AND id < :settled AND (topic < 0 OR {HAS_ENDED.format('conversations.id')})",
    ),
    ("entries", GONE.format("entries.conversation")),
    ("runtime_sessions", GONE.format("runtime_sessions.conversation")),
    ("grants", "conversation IS NOT NULL AND " + GONE.format("grants.conversation")),
    ("marks", "holder LIKE 'conversation %' AND " + GONE.format("CAST(substr(holder, 14) AS INTEGER)")),
    ("facts", "name LIKE 'plugins'' conversation in %' AND " + GONE.format("CAST(value AS INTEGER)")),
)
OLD = f"at < :now - 90 * {DAY}"
HISTORY = (  # first what no model is shown any more, then what search still finds
    (
        "entries",
        f"{OLD} AND ({HAS_ENDED.format('entries.conversation')} "
        "OR id <= (SELECT summarised_to FROM conversations WHERE id = entries.conversation))",
    ),
    ("memories", f"{OLD} AND kind = 'message'"),
)


@dataclass
class Retention:
    database: Database
    alerts: Alerts
    backend: Backend
    megabytes: int

    async def run(self) -> None:
        await asyncio.sleep(FIRST_SECONDS)
        while True:
            with contextlib.suppress(sqlite3.OperationalError, OperationalError):  # a full disk has its own alert
                await self.sweep(time.time())
            await asyncio.sleep(EVERY_SECONDS)

    def compact_if_old(self) -> None:
        """A database from before it could shrink in steps is rewritten once, at a start, when that is worth it."""
        unused = self._ask("PRAGMA freelist_count") * self._ask("PRAGMA page_size")
        room = shutil.disk_usage(self.database.path).free > 3 * self._used()
        if self._ask("PRAGMA auto_vacuum") != INCREMENTAL and unused > WORTH_A_VACUUM and room:
            log.info("Compacting the database, once.")
            self._driver.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")

    async def sweep(self, now: float) -> None:
        await self._empty_idle_guests(now)
        if self._may_cut_history(now):
            for table, condition in HISTORY:
                await self._delete(table, condition, now, down_to=0.9 * self.megabytes * 10**6)
        for table, condition in STALE:
            await self._delete(table, condition, now)
        while self._ask("PRAGMA auto_vacuum") == INCREMENTAL and self._ask("PRAGMA freelist_count") > PAGES:
            self._driver.executescript(f"PRAGMA incremental_vacuum({PAGES})")
            await asyncio.sleep(PAUSE)

    def _may_cut_history(self, now: float) -> bool:
        """Never without a warning, so that neither an upgrade nor a lowered limit destroys anything unseen."""
        since, limit = self.database.fact(WARNED), self.megabytes * 10**6
        if not limit or self._used() < 0.8 * limit:
            if since:
                self.database.set_fact(WARNED, 0)
            self.alerts.clear("history")
            return False
        if self._used() > limit and not since:
            self.database.set_fact(WARNED, since := now)
        if since:
            day = time.strftime("%Y-%m-%d", time.gmtime(since + GRACE_DAYS * DAY))
            self.alerts.raise_(
                "history",
                f"The database has reached {self.megabytes} MB. From {day} the oldest conversations make room; facts, "
                "notes and files stay. To keep them all, raise `RELAY_HISTORY_MEGABYTES`, or set it to 0.",
            )
        return bool(since and self._used() > limit and now > since + GRACE_DAYS * DAY)

    async def _delete(self, table: str, condition: str, now: float, down_to: float = 0) -> None:
        """Oldest first, and by ranges of rows, so that a step is short even where nothing matches."""
        after, values = 0, {"now": now, "settled": self._ask("SELECT coalesce(max(id), 0) - 100 FROM conversations")}
        following = f"SELECT max(rowid) FROM (SELECT rowid FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {ROWS})"
        while self._used() > down_to and (last := self._ask(following, after)):
            self._driver.execute(
                f"DELETE FROM {table} WHERE rowid BETWEEN {after + 1} AND {last} AND {condition}", values
            )
            after = last
            await asyncio.sleep(PAUSE)

    async def _empty_idle_guests(self, now: float) -> None:
        idle = f"SELECT person FROM conversations WHERE topic < 0 GROUP BY person HAVING min({OLD_GUEST})"
        for (person,) in self._driver.execute(idle, {"now": now}).fetchall():
            try:
                await errands.empty(self.backend, f"guest-{person}")
            except PlainError as error:
                log.warning("%s", error)

    def _used(self) -> int:
        return int(
            (self._ask("PRAGMA page_count") - self._ask("PRAGMA freelist_count")) * self._ask("PRAGMA page_size")
        )

    def _ask(self, statement: str, *values: object) -> Any:
        return self._driver.execute(statement, values).fetchone()[0]

    @property
    def _driver(self) -> Any:
        return self.database.connection.connection.driver_connection
