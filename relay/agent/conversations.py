"""Which conversation a chat is in. A group's belongs to everyone in it; each topic has its own."""

import functools
import time
from datetime import datetime, timedelta

import sqlalchemy as sql

from relay.identity import Chat, Person
from relay.policy.grants import Grants
from relay.policy.marks import Marks, of_conversation
from relay.settings import Settings
from relay.state.database import Database

from .transcript import Transcript, conversations, entries

KEPT_OPEN = 8
CURRENT = (
    sql.select(conversations.c.id)
    .filter_by(chat=sql.bindparam("chat"), topic=sql.bindparam("topic"), person=sql.bindparam("person"))
    .where(conversations.c.aside.is_(None))
    .order_by(conversations.c.id.desc())
    .limit(1)
)


class Conversations:
    def __init__(self, database: Database, grants: Grants, settings: Settings) -> None:
        self._database, self._grants, self._settings = database, grants, settings
        # Reading a long one back takes as long as all the rest of a turn.
        self.transcript = functools.lru_cache(KEPT_OPEN)(functools.partial(Transcript, database))

    def current(self, chat: Chat, person: Person, renewing: bool = False) -> int:
        """With `renewing`, one that is due for its daily or idle reset is replaced."""
        found = self._find(chat, person)
        return found if found and not (renewing and self._is_stale(found)) else self.start(chat, person)

    def start(self, chat: Chat, person: Person) -> int:
        with self._database.transaction():
            if old := self._find(chat, person):
                self._grants.end_with(old)
            return self._database.add(conversations, **_place(chat, person))

    def start_aside(self, chat: Chat, person: Person) -> int:
        return self._database.add(conversations, **_place(chat, person), aside=True)

    def remove(self, conversation: int) -> None:
        self._grants.end_with(conversation)
        Marks(self._database).clear(of_conversation(conversation))
        self._database.run(entries.delete().filter_by(conversation=conversation))
        self._database.run(conversations.delete().filter_by(id=conversation))

    def erase(self, chat: Chat, person: Person) -> None:
        """Every conversation that this chat has had."""
        theirs = _place(chat, person) | {"aside": None}
        numbers = sql.select(conversations.c.id).filter_by(**theirs)
        self._database.run(entries.delete().where(entries.c.conversation.in_(numbers)))
        self._database.run(conversations.update().filter_by(**theirs).values(summary=None))
        self.transcript.cache_clear()
        self.start(chat, person)

    def recent(self, count: int) -> list[tuple[Chat, float]]:
        """Chats, with when each was last used."""
        last, place = sql.func.max(entries.c.at), (conversations.c.chat, conversations.c.topic)
        joined = sql.select(*place, last.label("at")).join(entries, entries.c.conversation == conversations.c.id)
        rows = self._database.run(joined.group_by(*place).order_by(last.desc()).limit(count))
        return [(Chat(row.chat, row.topic), row.at) for row in rows]

    def _find(self, chat: Chat, person: Person) -> int | None:
        return self._database.run(CURRENT, **_place(chat, person)).scalar()

    def _is_stale(self, conversation: int) -> bool:
        idle, daily = self._settings.reset_idle_minutes, self._settings.reset_daily_at
        if not (idle or daily):
            return False
        last = self._database.run(sql.select(sql.func.max(entries.c.at)).where(entries.c.conversation == conversation))
        used_at, now = last.scalar() or time.time(), datetime.now()
        if daily:
            due = datetime.combine(now.date(), daily)
            if used_at < (due if due <= now else due - timedelta(days=1)).timestamp():
                return True
        return bool(idle and time.time() - used_at > 60 * idle)


def _place(chat: Chat, person: Person) -> dict[str, int]:
    return {"chat": chat.id, "topic": chat.topic, "person": 0 if chat.is_group else person.id}
