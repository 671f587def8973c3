"""A plugin's own SQLite database, and the key-value store in it."""

import json
import math
import sqlite3
import time
from collections.abc import Sequence
from typing import Any


def open_database(path: str, migrations: Sequence[str]) -> sqlite3.Connection:
    database = sqlite3.connect(path)
    database.row_factory = sqlite3.Row
    database.execute("CREATE TABLE IF NOT EXISTS _store (key TEXT PRIMARY KEY, value TEXT, expires REAL)")
    done = database.execute("PRAGMA user_version").fetchone()[0]
    for number, script in enumerate(migrations[done:], done + 1):
        database.executescript(f"BEGIN; {script}\n; PRAGMA user_version = {number}; COMMIT")
    return database


class Store:
    """Values are whatever JSON can hold."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def get(self, key: str, default: Any = None) -> Any:
        row = self._run("SELECT value FROM _store WHERE key = ? AND expires > ?", (key, time.time())).fetchone()
        return json.loads(row[0]) if row else default

    def set(self, key: str, value: Any, seconds: float = math.inf) -> None:
        self._run("DELETE FROM _store WHERE expires <= ?", (now := time.time(),))
        self._run("REPLACE INTO _store VALUES (?, ?, ?)", (key, json.dumps(value), now + seconds))

    def delete(self, key: str) -> None:
        self._run("DELETE FROM _store WHERE key = ?", (key,))
