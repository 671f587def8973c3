"""What a conversation or a workspace has taken in besides its user's own words. A mark travels with the data."""

from collections.abc import Iterable

import sqlalchemy as sql

from relay.identity import Turn
from relay.state.database import Database, metadata

marks = sql.Table(
    "marks",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("holder", sql.Text, nullable=False),
    sql.Column("source", sql.Text, nullable=False),
    sql.UniqueConstraint("holder", "source"),
)
SOURCES = sql.select(marks.c.source).where(marks.c.holder == sql.bindparam("of")).order_by(marks.c.id)
ADD = marks.insert().prefix_with("OR IGNORE")
CARRY = ADD.from_select(
    ["holder", "source"],
    sql.select(sql.bindparam("to", type_=sql.Text), marks.c.source)
    .where(marks.c.holder == sql.bindparam("of"))
    .order_by(marks.c.id),
)


def of_conversation(number: int) -> str:
    return f"conversation {number}"


def conversation_of(turn: Turn) -> str:
    return of_conversation(turn.conversation)


class Marks:
    """A holder is a workspace's name, or `conversation_of` a turn."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def sources(self, holder: str) -> list[str]:
        return list(self._database.run(SOURCES, of=holder).scalars())

    def first(self, holder: str) -> str:
        return self._database.run(SOURCES, of=holder).scalar() or ""

    def add(self, holder: str, source: str) -> None:
        self._database.run(ADD, holder=holder, source=source)

    def take_in(self, turn: Turn, sources: Iterable[str]) -> None:
        for source in sources:
            self.add(conversation_of(turn), source)

    def carry(self, origin: str, holder: str) -> None:
        self._database.run(CARRY, of=origin, to=holder)

    def clear(self, holder: str) -> None:
        self._database.run(marks.delete().where(marks.c.holder == holder))
