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


class Source(StrEnum):
    """Who wrote an entry down. What its writer had read is in its marks."""

    USER = "user"
    AGENT = "agent"
    JOB = "job"
    REFLECTION = "reflection"
    IMPORT = "import"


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
    sql.Column("superseded_by", sql.Integer),
    sql.Column("source", sql.Text, nullable=False, server_default=Source.USER),
    sql.Column("person", sql.BigInteger),  # who wrote it, or for whom it was written
    sql.Column("lasting", sql.Boolean, nullable=False, server_default="0"),
    sql.Column("chat", sql.BigInteger),  # of a message, or of the messages that a note tells of
    sql.Column("topic", sql.BigInteger),
    sql.Column("conversation", sql.Integer, index=True),
    sql.Column("unreflected", sql.Boolean),  # set while a message waits for reflection
    sql.Index("memories_by_scope", "scope", "kind", "at"),
    sql.Index("memories_unreflected", "chat", "topic", sqlite_where=sql.text("unreflected IS NOT NULL")),
    sqlite_autoincrement=True,
)
LIVE = memories.c.removed_at.is_(None)
KEPT = memories.c.kind.in_([Kind.FACT, Kind.NOTE])
BY_NUMBER = memories.select().where(memories.c.id.in_(sql.bindparam("numbers", expanding=True)))
Condition = sql.ColumnElement[bool]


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
    superseded_by: int | None
    source: Source
    person: int | None
    lasting: bool
    chat: int | None
    topic: int | None
    conversation: int | None
    unreflected: bool | None


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, scope: str, kind: Kind, text: str, at: float | None = None, speaker: str = "", **more: Any) -> int:
        row = {"scope": scope, "kind": kind, "text": text, "at": at or time.time(), "speaker": speaker}
        return self._database.add(memories, **row, **more)

    def get(self, numbers: Sequence[int]) -> list[Entry]:
        found = {entry.id: entry for entry in self.read(BY_NUMBER, numbers=list(numbers))} if numbers else {}
        return [found[number] for number in numbers if number in found]

    def read(self, statement: sql.Executable, /, **parameters: Any) -> list[Entry]:
        return [Entry(**row._asdict()) for row in self._database.run(statement, **parameters)]

    def latest(self, scopes: Sequence[str], *conditions: Condition, most: int | None = None) -> list[Entry]:
        wanted = memories.select().where(memories.c.scope.in_(scopes), *conditions)
        return self.read(wanted.order_by(memories.c.at.desc(), memories.c.id.desc()).limit(most))

    def numbered(self, scopes: Sequence[str], numbers: Sequence[int]) -> list[Entry]:
        """For numbers that someone gave: those of other scopes are as if they did not exist."""
        return [each for each in self.get([each for each in numbers if 0 < each < 2**62]) if each.scope in scopes]

    def count(self, scopes: Sequence[str], *conditions: Condition) -> int:
        counted = sql.select(sql.func.count()).where(memories.c.scope.in_(scopes), *conditions)
        return int(self._database.run(counted).scalar_one())

    def change(self, entries: Sequence[Entry], **values: Any) -> None:
        changed = memories.update().where(memories.c.id == sql.bindparam("number"))
        with self._database.transaction():
            for entry in entries:
                self._database.run(changed, number=entry.id, **values)

    def remove(self, entries: Sequence[Entry], at: float | None = None, successor: int | None = None) -> None:
        """What goes at the same instant is one removal, which can be restored as one."""
        self.change(entries, removed_at=at or time.time(), superseded_by=successor, unreflected=None)

    def restore(self, entries: Sequence[Entry]) -> None:
        self.change(entries, removed_at=None, superseded_by=None)
