"""One scope's facts and notes, out to a document and in from one."""

import hashlib
import secrets
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo

from relay.identity import Person

from .document import FACTS, LASTING, NOTES, Document, Item
from .facts import Facts
from .scopes import marks_for
from .store import KEPT, LIVE, Entry, Kind, Source


@dataclass
class Exchange:
    facts: Facts
    scope: str
    person: Person
    zone: tzinfo = UTC

    def export(self) -> Document:
        entries = self.facts.store.latest([self.scope], KEPT, LIVE)[::-1]
        items = [
            Item(each.text, _section(each), each.id, self._day(each), marks_for(self.person, each)) for each in entries
        ]
        return Document(items, self._origin(), sorted(each.id for each in entries))

    def absorb(self, document: Document, marks: list[str]) -> Counter[str]:
        """All or nothing. Its numbers count, and its missing lines go, only if it is an export of this very memory."""
        store, now, done = self.facts.store, time.time(), Counter[str]()
        with self.facts.database.transaction():
            everything = store.latest([self.scope], KEPT)
            exported = set(document.exported) if document.origin == self._origin() else set()
            numbered = {each.id: each for each in everything if each.id in exported}
            by_text = {self._key(each): each for each in everything if not each.removed_at}
            missing = {number: each for number, each in numbered.items() if not each.removed_at}
            for item in document.items:
                old = numbered.get(item.number)
                kind = (
                    Kind.NOTE
                    if item.section == NOTES or (old and not item.section and old.kind == Kind.NOTE)
                    else Kind.FACT
                )
                key = (item.text, item.day or datetime.now(self.zone).date() if kind == Kind.NOTE else None)
                same = old if old and self._key(old) == key else by_text.get(key)
                if same:
                    missing.pop(same.id, None)
                    done[self._move(same, item, bool(exported))] += 1
                    continue
                missing.pop(item.number, None)
                by_text[key] = new = self._add(item, kind, old, marks)
                store.remove([old] if old and not old.removed_at else [], now, successor=new.id)
                done["changed" if old else "added"] += 1
            store.remove(list(missing.values()), now)
        return done + Counter(removed=len(missing))

    def _move(self, entry: Entry, item: Item, ours: bool) -> str:
        """Any file can make a fact lasting, but only its own export can end that."""
        lasting = item.section == LASTING or (entry.lasting and not (ours and item.section == FACTS))
        if lasting == entry.lasting or entry.removed_at:
            return "unchanged"
        self.facts.store.change([entry], lasting=lasting)
        return "changed"

    def _add(self, item: Item, kind: Kind, old: Entry | None, marks: list[str]) -> Entry:
        """An edit keeps the marks of what it replaces, and a note its chat, so that `/clear` still reaches it."""
        marks = list(dict.fromkeys([*(marks_for(self.person, old) if old else []), *item.marks, *marks]))
        dated = item.day and (kind == Kind.NOTE or not old)
        at = datetime(item.day.year, item.day.month, item.day.day, 12, tzinfo=self.zone) if item.day and dated else None
        number = self.facts.store.add(
            self.scope,
            kind,
            item.text,
            at.timestamp() if at else None,
            source=Source.IMPORT,
            marks=marks or None,
            person=self.person.id,
            lasting=item.section == LASTING or bool(old and old.lasting and not item.section),
            chat=old.chat if old and kind == Kind.NOTE else None,
            topic=old.topic if old and kind == Kind.NOTE else None,
        )
        return self.facts.store.get([number])[0]

    def _key(self, entry: Entry) -> tuple[str, date | None]:
        return entry.text, self._day(entry) if entry.kind == Kind.NOTE else None

    def _day(self, entry: Entry) -> date:
        return datetime.fromtimestamp(entry.at, self.zone).date()

    def _origin(self) -> str:
        """Another installation has the same scopes and the same numbers, for other entries."""
        database = self.facts.database
        if not (installation := database.fact("memory origin")):
            database.set_fact("memory origin", installation := f"x{secrets.token_hex(8)}")
        return hashlib.sha256(f"{installation} {self.scope}".encode()).hexdigest()[:12]


def _section(entry: Entry) -> str:
    return NOTES if entry.kind == Kind.NOTE else LASTING if entry.lasting else FACTS
