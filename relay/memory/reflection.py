"""Once a chat has gone quiet, its new messages become a daily note and facts.

It reads only what was archived as `unreflected`, which is never marked but by being in a group. The flag is cleared in
the transaction that stores the results, so a power cut costs one more call and loses nothing.
"""

import itertools
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any

import sqlalchemy as sql

from relay.core import Core
from relay.identity import Chat, Turn
from relay.model.budget import CapError
from relay.screening.fast_path import is_harmless
from sidecar.errors import PlainError, RefusedError

from . import proposals
from .facts import Facts, checked
from .store import LIVE, Entry, Kind, Source, Store, memories
from .working_set import day, line

log = logging.getLogger(__name__)

BATCH, KNOWN_FACTS, EXCERPTS, ANSWER_TOKENS = 40, 60, {Source.USER: 1000, Source.AGENT: 300}, 1500
LONGEST_PAUSE = 6 * 3600
WAITING, PLACE = memories.c.unreflected.is_not(None), (memories.c.chat, memories.c.topic)
QUIET = sql.select(*PLACE).where(WAITING).group_by(*PLACE).having(sql.func.max(memories.c.at) < sql.bindparam("since"))


@dataclass
class Reflection:
    core: Core
    store: Store
    facts: Facts
    _pauses: dict[Chat, tuple[float, float]] = field(default_factory=dict)  # until when, and how long that was

    async def run(self, quiet_since: float) -> None:
        """One batch for each chat that is due."""
        core = self.core
        for chat in itertools.starmap(Chat, core.database.run(QUIET, since=quiet_since).all()):
            until, pause = self._pauses.get(chat, (0, 30 * core.settings.quiet_minutes))
            switches = core.switches.of(chat.id)
            stopped = switches.get("halted") or switches["work"] != "running" or not core.settings.reflection
            if stopped or time.time() < until:
                continue
            try:
                await self._reflect(chat)
                self._pauses.pop(chat, None)
            except Exception as error:  # the spending cap too; and no fault may become a paid call every minute
                if pause == LONGEST_PAUSE and not isinstance(error, CapError):  # one batch must not block the rest
                    self.store.change(self._waiting(chat), unreflected=None)
                self._pauses[chat] = time.time() + (pause := min(2 * pause, LONGEST_PAUSE)), pause
                log.warning(
                    "Reflection waits %.0f minutes: %s", pause / 60, error, exc_info=not isinstance(error, PlainError)
                )

    def _waiting(self, chat: Chat) -> list[Entry]:
        oldest = memories.select().where(WAITING).filter_by(chat=chat.id, topic=chat.topic).order_by(memories.c.id)
        return self.store.read(oldest.limit(BATCH))

    async def _reflect(self, chat: Chat) -> None:
        if not (waiting := self._waiting(chat)):
            return None
        first, zone = waiting[0], self.core.zones.of(waiting[0].person or 0)
        batch = [each for each in waiting if (each.scope, day(each.at, zone)) == (first.scope, day(first.at, zone))]
        person = self.core.access.person(first.person or 0, chat)
        if not person or all(each.source != Source.USER or is_harmless(each.text) for each in batch):
            return self.store.change(batch, unreflected=None)
        known = self._known(first, zone)
        text = "\n".join(
            ["Known:", *(line(each, zone, proposals.LONGEST_NOTE) for each in known), "\nNew messages:"]
            + [line(each, zone, EXCERPTS[each.source]) for each in batch]
        )
        turn = Turn(0, chat, person, first.conversation or 0, person.id)
        answer = await self.core.models.side(
            turn, proposals.INSTRUCTIONS, [{"type": "text", "text": text}], ANSWER_TOKENS
        )
        found = proposals.parse(answer, text)
        note, facts = await self._clean(found.note), [(await self._clean(fact), old) for fact, old in found.facts]
        with self.core.database.transaction():
            if self.store.get([each.id for each in (*batch, *known)]) == [*batch, *known]:  # none was forgotten since
                self._keep(batch[-1], known, note, facts)
                self.store.change(batch, unreflected=None)
        return None

    def _known(self, message: Entry, zone: tzinfo) -> list[Entry]:
        """The day's note, and the latest facts that are marked no more than the messages."""
        columns, scopes = memories.c, [message.scope]
        alike = columns.marks == message.marks if message.marks else columns.marks.is_(None)
        here = (columns.kind == Kind.NOTE, columns.chat == message.chat, columns.topic == message.topic)
        notes = self.store.latest(scopes, LIVE, alike, *here, most=1)
        facts = self.store.latest(scopes, LIVE, alike, columns.kind == Kind.FACT, most=KNOWN_FACTS)
        return [*facts, *(each for each in notes if day(each.at, zone) == day(message.at, zone))]

    async def _clean(self, text: str) -> str:
        try:
            return await checked(text, self.core.censor)
        except RefusedError:
            return ""

    def _keep(self, last: Entry, known: Sequence[Entry], note: str, facts: list[tuple[str, int]]) -> None:
        """A lasting fact is not its to replace, and a forgotten one not its to bring back."""
        scope, marks, now = last.scope, last.marks or [], time.time()
        in_group = Chat(last.chat or 0).is_group  # where one member's words must not remove what another has kept
        replaceable = {
            each.id: each
            for each in known
            if each.kind == Kind.FACT and not each.lasting and (each.source == Source.REFLECTION or not in_group)
        }
        for text, number in facts:
            forgotten = (
                memories.c.kind == Kind.FACT,
                memories.c.text == text,
                ~LIVE,
                memories.c.superseded_by.is_(None),
            )
            if text and not self.store.count([scope], *forgotten):
                old = replaceable.pop(number, None)
                self.facts.keep(
                    scope, text, Source.REFLECTION, marks, replacing=old, at=last.at, now=now, person=last.person
                )
        if note:
            where: dict[str, Any] = {"person": last.person, "chat": last.chat, "topic": last.topic}
            number = self.store.add(
                scope, Kind.NOTE, note, last.at, source=Source.REFLECTION, marks=last.marks, **where
            )
            self.store.remove([each for each in known if each.kind == Kind.NOTE], now, successor=number)
