"""The entries of memory: facts, daily notes and archived messages. An entry's text never changes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sql

from relay.state.database import Database, metadata


class Kind(StrEnum):
    FACT = "fact"
    NOTE = "note"
    MESSAGE = "message"


memories = sql.Table(
    "memories",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("scope", sql.Text, nullable=False),
    sql.Column("kind", sql.Text, nullable=False),
    sql.Column("text", sql.Text, nullable=False),
    sql.Column("at", sql.Float, nullable=False),
    sql.Column("speaker", sql.Text, nullable=False),
    sql.Column("sitting", sql.Integer),  # the first message of the same unbroken stretch of talk
    sql.Column("marks", sql.JSON(none_as_null=True)),
    sql.Column("removed_at", sql.Float),
    sql.Index("memories_by_scope", "scope", "kind", "at"),
    sqlite_autoincrement=True,
)


@dataclass(frozen=True)
class Entry:
    id: int
    scope: str
    kind: Kind
    text: str
    at: float
    speaker: str
    sitting: int | None
    marks: list[str] | None
    removed_at: float | None


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, scope: str, kind: Kind, text: str, at: float | None = None, speaker: str = "", **more: Any) -> int:
        row = {"scope": scope, "kind": kind, "text": text, "at": at or time.time(), "speaker": speaker}
        return self._database.add(memories, **row, **more)

    def get(self, numbers: Sequence[int]) -> list[Entry]:
        rows = {row.id: row for row in self._database.run(memories.select().where(memories.c.id.in_(numbers)))}
        return [Entry(**rows[number]._asdict()) for number in numbers if number in rows]
