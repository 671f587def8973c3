"""Every message, as it was said. Compaction and `/new` do not reach it; only `/clear` erases it."""

import time
from dataclasses import dataclass

import sqlalchemy as sql

from relay.core import Core
from relay.identity import Chat, Person, Turn

from .scopes import OF_A_GROUP, own
from .store import Entry, Kind, Source, Store, memories

SITTING_SECONDS = 1800
LAST = (
    sql.select(memories.c.sitting, memories.c.at)
    .where(memories.c.conversation == sql.bindparam("of"))
    .order_by(memories.c.id.desc())
    .limit(1)
)
BEGIN_SITTING = memories.update().where(memories.c.id == sql.bindparam("number")).values(sitting=memories.c.id)


@dataclass
class Archive:
    core: Core
    store: Store

    def add(self, turn: Turn, text: str, speaker: str, source: Source, marks: list[str]) -> None:
        if turn.chat.is_guest or not text.strip():
            return
        database, usual = self.core.database, [OF_A_GROUP] * bool(turn.person.room)
        marks, last = list(dict.fromkeys(usual + marks)), database.run(LAST, of=turn.conversation).first()
        sitting = last.sitting if last and time.time() - last.at < SITTING_SECONDS else None
        number = self.store.add(
            own(turn.person, turn.profile.name),
            Kind.MESSAGE,
            self.core.redactor.redact(text.encode(errors="replace").decode()),
            speaker=speaker,
            sitting=sitting,
            marks=marks or None,
            source=source,
            person=turn.person.id,
            chat=turn.chat.id,
            topic=turn.chat.topic,
            conversation=turn.conversation,
            unreflected=(self.core.settings.reflection and marks == usual and not turn.job) or None,
        )
        if not sitting:
            database.run(BEGIN_SITTING, number=number)

    def around(self, entry: Entry, reach: int) -> list[Entry]:
        if not entry.conversation:
            return [entry]
        talk = memories.select().filter_by(conversation=entry.conversation, scope=entry.scope, removed_at=None)
        before = self.store.read(talk.where(memories.c.id < entry.id).order_by(memories.c.id.desc()).limit(reach))
        after = self.store.read(talk.where(memories.c.id > entry.id).order_by(memories.c.id).limit(reach))
        return [*reversed(before), entry, *after]

    def erase(self, chat: Chat, person: Person) -> None:
        """Only messages and notes name a chat."""
        theirs = memories.delete().filter_by(chat=chat.id, topic=chat.topic)
        self.core.database.run(theirs if chat.is_group else theirs.filter_by(person=person.id))
