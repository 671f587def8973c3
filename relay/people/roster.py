"""Who is allowed, by numeric id alone. Membership is of one bot: with another's token, it must be claimed again."""

import time
from typing import Any

import sqlalchemy as sql

from relay.identity import Person
from relay.settings import Settings
from relay.state.database import Database, metadata
from sidecar.tiers import Tier

members = sql.Table(
    "members",
    metadata,
    sql.Column("bot", sql.BigInteger, primary_key=True),
    sql.Column("id", sql.BigInteger, primary_key=True),
    sql.Column("invited", sql.Boolean),  # else they are allowed only while the setting lists them
    sql.Column("tier", sql.Text),
    sql.Column("admin", sql.Boolean),
    sql.Column("linked_to", sql.BigInteger),
)
accounts = sql.Table(
    "accounts",
    metadata,
    sql.Column("id", sql.BigInteger, primary_key=True),
    sql.Column("name", sql.Text),
    sql.Column("banned", sql.Boolean),
    sql.Column("verified_at", sql.Float),
)
MEMBER = members.select().where(members.c.bot == sql.bindparam("of"), members.c.id == sql.bindparam("sender"))
ACCOUNT = accounts.select().where(accounts.c.id == sql.bindparam("sender"))


class Roster:
    def __init__(self, database: Database, settings: Settings, bot: int) -> None:
        self._database, self._settings, self._bot = database, settings, bot
        self._of_this_bot = members.c.bot == bot

    def find(self, sender: int) -> Person | None:
        if self.is_banned(sender):
            return None
        member = self._database.run(MEMBER, of=self._bot, sender=sender).first()
        if member and member.linked_to:
            return self.find(member.linked_to)
        if member and member.admin:
            return Person(sender, Tier.FULL_ACCESS, admin=True)
        if (member and member.invited) or self.is_listed(sender):
            return Person(sender, Tier(member.tier) if member and member.tier else self._settings.default_tier)
        return None

    def admin(self) -> int | None:
        return next(iter(self._members(members.c.admin)), None)

    def everyone(self) -> list[int]:
        """Those who are allowed, and those who are banned."""
        banned = self._database.run(sql.select(accounts.c.id).where(accounts.c.banned)).scalars().all()
        return sorted({*banned, *filter(self.find, {*self._members(), *self._settings.allowed_users})})

    def is_listed(self, sender: int) -> bool:
        return sender in self._settings.allowed_users

    def is_banned(self, sender: int) -> bool:
        return bool(self._account(sender, "banned"))

    def name(self, sender: int) -> str:
        return self._account(sender, "name") or ""

    def is_verified(self, sender: int) -> bool:
        since = time.time() - float(self._account(sender, "verified_at") or 0)
        return 0 <= since < 60 * self._settings.reverify_minutes

    def admit(self, sender: int, tier: Tier) -> None:
        self._change(sender, invited=True, tier=tier, linked_to=None)

    def set_tier(self, person: int, tier: Tier) -> None:
        self._change(person, tier=tier)

    def link(self, sender: int, person: int) -> None:
        self.remove(sender)
        self._change(sender, linked_to=person)
        self.note(sender, verified_at=None)  # a code from their own authenticator says nothing of this person's

    def make_admin(self, sender: int) -> None:
        """There is one admin. A new claim is how the owner moves to another account."""
        if (former := self.admin()) and former != sender:
            self.remove(former)
        self._change(sender, admin=True, linked_to=None)

    def remove(self, sender: int) -> None:
        """Their linked accounts go with them."""
        theirs = (members.c.id == sender) | (members.c.linked_to == sender)
        self._database.run(members.delete().where(self._of_this_bot, theirs))

    def note(self, sender: int, **values: Any) -> None:
        self._database.put(accounts, id=sender, **values)

    def sign_out(self, person: int) -> None:
        for sender in (person, *self._members(members.c.linked_to == person)):
            self.note(sender, verified_at=None)

    def _members(self, *conditions: sql.ColumnElement[bool]) -> list[int]:
        return list(self._database.run(sql.select(members.c.id).where(self._of_this_bot, *conditions)).scalars())

    def _change(self, sender: int, **values: Any) -> None:
        self._database.put(members, bot=self._bot, id=sender, **values)

    def _account(self, sender: int, column: str) -> Any:
        return getattr(self._database.run(ACCOUNT, sender=sender).first(), column, None)
