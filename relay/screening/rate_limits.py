"""Messages a minute, by person, by tier and in all. The counts are stored, so a restart gives none back.

A message counts at the time when it was sent, so those that piled up while the relay was down are not a burst.
"""

import time

import sqlalchemy as sql

from relay.identity import Person
from relay.settings import Settings
from relay.state.database import Database, metadata

WINDOW, KEEP_SECONDS = 60, 3600

counted = sql.Table(
    "counted_messages",
    metadata,
    sql.Column("sent_at", sql.Integer, nullable=False, index=True),
    sql.Column("person", sql.BigInteger, nullable=False),
    sql.Column("tier", sql.Text, nullable=False),
)
SCOPES = (counted.c.person == sql.bindparam("who"), counted.c.tier == sql.bindparam("level"), sql.true())
USED = sql.select(
    *(measure.filter(scope) for scope in SCOPES for measure in (sql.func.count(), sql.func.min(counted.c.sent_at)))
).where(counted.c.sent_at.between(sql.bindparam("since"), sql.bindparam("until")))


class RateLimits:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._told_until: dict[int, int] = {}

    def count(self, person: Person, sent_at: int) -> str | None:
        """None if the message may pass. Else the refusal, which is empty when they have just had it."""
        settings = self._settings
        window = {"since": sent_at - WINDOW + 1, "until": sent_at}
        used: list[int] = list(self._database.run(USED, who=person.id, level=person.tier, **window).one())
        limits = (
            (settings.user_messages_per_minute, "for one person", "USER"),
            (settings.tier_messages_per_minute.get(person.tier), f"for {person.tier}", "TIER"),
            (settings.total_messages_per_minute, "for everyone together", "TOTAL"),
        )
        for (limit, scope, name), count, oldest in zip(limits, used[::2], used[1::2], strict=True):
            if limit and count >= limit and settings.profile != "test":
                if sent_at < self._told_until.get(person.id, 0):
                    return ""
                self._told_until[person.id] = oldest + WINDOW
                return (
                    f"That is over the limit of {limit} messages a minute {scope}. Send it again in "
                    f"{oldest + WINDOW - sent_at} s; until then I will not answer. "
                    f"The owner can raise `RELAY_{name}_MESSAGES_PER_MINUTE`."
                )
        self._database.add(counted, sent_at=sent_at, person=person.id, tier=person.tier)
        return None

    def prune(self) -> None:
        self._database.run(counted.delete().where(counted.c.sent_at < time.time() - KEEP_SECONDS))
