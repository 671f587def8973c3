"""Events that the relay has not yet taken. One that it has taken keeps only its key, since updates can come again."""

import json
import logging
import sqlite3
import time
from pathlib import Path

from .views import Json

log = logging.getLogger(__name__)
MOST_WAITING, MOST_KEYS, REMEMBER_SECONDS, BATCH = 10_000, 200_000, 2 * 86_400, 100
SCHEMA = """
PRAGMA secure_delete=ON;
CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY, id TEXT UNIQUE, chat INTEGER, at REAL, body TEXT);
CREATE INDEX IF NOT EXISTS waiting ON events (number) WHERE body IS NOT NULL;
CREATE INDEX IF NOT EXISTS age ON events (at);
"""
WAITING = "FROM events WHERE body IS NOT NULL ORDER BY number"


class Spool:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript(SCHEMA)

    def add(self, key: str, chat: int, event: Json | None) -> None:
        with self._database as database:
            row = (key, chat, now := time.time(), event and json.dumps(event))
            database.execute("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?)", row)
            database.execute("DELETE FROM events WHERE body IS NULL AND at < ?", [now - REMEMBER_SECONDS])
            database.execute("DELETE FROM events WHERE number <= (SELECT max(number) FROM events) - ?", [MOST_KEYS])
            excess = database.execute(f"SELECT id {WAITING} DESC LIMIT -1 OFFSET ?", [MOST_WAITING]).fetchall()
        if excess:
            log.warning("%s events wait for the relay, so the oldest is dropped.", MOST_WAITING)
            self.forget([key for (key,) in excess])

    def chat_of(self, key: str) -> int | None:
        row = self._database.execute("SELECT chat FROM events WHERE id = ?", [key]).fetchone()
        return row[0] if row else None

    def waiting(self) -> list[Json]:
        return [json.loads(body) for (body,) in self._database.execute(f"SELECT body {WAITING} LIMIT ?", [BATCH])]

    def forget(self, keys: list[str]) -> None:
        with self._database as database:
            database.executemany("UPDATE events SET body = NULL WHERE id = ? AND body IS NOT NULL", zip(keys))

    def clear(self) -> None:
        with self._database as database:
            database.execute("DELETE FROM events")
