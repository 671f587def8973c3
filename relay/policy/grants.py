"""Standing approvals: one person, one action, one destination, for a conversation or for good."""

import time
from dataclasses import dataclass

import sqlalchemy as sql

from relay.identity import Turn
from relay.state.database import Database, metadata
from sidecar.scope import is_under

from .decide import Deed

grants = sql.Table(
    "grants",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("person", sql.BigInteger, nullable=False, index=True),
    sql.Column("room", sql.Text, nullable=False),  # one from a private chat never holds in a group
    sql.Column("conversation", sql.Integer),
    sql.Column("action", sql.Text, nullable=False),
    sql.Column("effect", sql.Text, nullable=False),  # so one given before a credential was added does not use it
    sql.Column("place", sql.Text, nullable=False),
    sql.Column("path", sql.Text, nullable=False),
    sql.Column("used_on", sql.Integer),  # the day, counted from 1970
    sqlite_autoincrement=True,
)
PATHS = (
    sql.select(grants.c.id, grants.c.path, grants.c.used_on)
    .filter_by(person=sql.bindparam("who"), action=sql.bindparam("does"), effect=sql.bindparam("kind"))
    .filter_by(place=sql.bindparam("at"), room=sql.bindparam("inside"))
    .where(grants.c.conversation.is_(None) | (grants.c.conversation == sql.bindparam("within")))
)


@dataclass(frozen=True)
class Grant:
    id: int
    person: int
    room: str
    conversation: int | None
    action: str
    effect: str
    place: str
    path: str
    used_on: int


def today() -> int:
    return int(time.time() // 86_400)


class Grants:
    def __init__(self, database: Database) -> None:
        self._database = database

    def cover(self, deed: Deed, turn: Turn) -> bool:
        whose = {"who": turn.person.id, "within": turn.conversation, "inside": turn.person.room}
        rows = self._database.run(PATHS, does=deed.action, kind=deed.effect, at=deed.place, **whose).all()
        if (grant := next((row for row in rows if is_under(deed.path, row.path)), None)) and grant.used_on != today():
            self._database.run(grants.update().where(grants.c.id == grant.id).values(used_on=today()))
        return bool(grant)

    def add(self, deed: Deed, turn: Turn, for_good: bool) -> None:
        what = {
            "action": deed.action,
            "effect": deed.effect,
            "place": deed.place,
            "path": deed.path,
            "room": turn.person.room,
            "used_on": today(),
        }
        self._database.add(grants, person=turn.person.id, conversation=None if for_good else turn.conversation, **what)

    def of(self, person: int | None) -> list[Grant]:
        """Everyone's, without a person."""
        wanted = grants.select().where(grants.c.person == person) if person else grants.select()
        return [Grant(**row._asdict()) for row in self._database.run(wanted)]

    def revoke(self, grant: Grant) -> None:
        self._database.run(grants.delete().where(grants.c.id == grant.id))

    def revoke_for(self, prefix: str) -> None:
        self._database.run(grants.delete().where(grants.c.action.startswith(prefix, autoescape=True)))

    def end_with(self, conversation: int) -> None:
        self._database.run(grants.delete().where(grants.c.conversation == conversation))
