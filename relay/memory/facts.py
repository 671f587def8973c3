"""The one way in for a fact or a note, whoever writes it."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql

from relay.redaction.censor import Censor
from relay.state.database import Database
from sidecar.errors import RefusedError

from .store import LIVE, Condition, Entry, Kind, Source, Store, memories

LONGEST = 1000
# A sentence gives a password away where no pattern would tell it from a word: it has a digit, and follows "is".
TOLD_SECRET = re.compile(r"\b(?:pass(?:word|code|phrase)|pin|cvv)\b[^.:=]{0,40}?(?:\bis\b|[:=]) *\S*\d", re.IGNORECASE)
HOLDS_A_SECRET = "That holds a secret, and memory keeps none. The owner can store one with `relayctl vault add HOST`."


def one_line(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().replace("\0", " ").split())


async def checked(text: str, censor: Censor, without_vault: bool = False) -> str:
    if not 0 < len(line := one_line(text)) <= LONGEST:
        raise RefusedError(
            f"An entry takes 1 to {LONGEST} characters, and that has {len(line)}. Keep one fact in each."
        )
    if TOLD_SECRET.search(line) or await censor.text(line, own=without_vault) != line:
        raise RefusedError(HOLDS_A_SECRET)
    return line


@dataclass
class Facts:
    database: Database
    store: Store

    def keep(
        self,
        scope: str,
        text: str,
        source: Source,
        marks: list[str],
        *,
        kind: Kind = Kind.FACT,
        lasting: bool = False,
        replacing: Entry | None = None,
        at: float | None = None,
        now: float | None = None,
        **more: Any,
    ) -> int:
        """Keeping the same text again adds nothing, unless it is now lasting or no longer marked.

        `at` is the time that it tells of, and `now` names the removal of what it replaces.
        """
        same = (memories.c.kind == kind, memories.c.text == text, LIVE)
        with self.database.transaction():
            twins = self.store.latest([scope], *same) if kind == Kind.FACT else []
            if twins and (marks or not twins[0].marks):
                number = twins[0].id
                self.store.change(twins, lasting=lasting or twins[0].lasting)
            else:
                lasting = lasting or any(each.lasting for each in twins)
                number = self.store.add(
                    scope, kind, text, at, source=source, marks=marks or None, lasting=lasting, **more
                )
            outdated = [each for each in (*twins, replacing) if each and each.id != number]
            self.store.remove(outdated, now, successor=number)
        return number

    def forget_source(self, scopes: list[str], within: Condition, name: str) -> list[Entry]:
        """Removes all that `name` wrote or marked, and brings back what that had replaced."""
        marks = sql.func.json_each(memories.c.marks).table_valued("value")
        theirs = (memories.c.source == name.lower()) | sql.exists().where(
            sql.func.lower(marks.c.value) == sql.func.lower(name)
        )
        with self.database.transaction():
            removed = chain = self.store.latest(scopes, within, theirs, LIVE)
            replaced = memories.c.superseded_by.is_not(None)
            tainted = {each.id for each in self.store.latest(scopes, theirs, replaced)}
            older = self.store.latest(scopes, replaced)
            self.store.remove(removed)
            while successors := {each.id for each in chain}:
                chain = [each for each in older if each.superseded_by in successors]
                self.store.restore([each for each in chain if each.id not in tainted])
                chain = [each for each in chain if each.id in tainted]
        return removed

    def sources(self, scopes: list[str], within: Condition) -> Counter[str]:
        columns, counts = (memories.c.source, memories.c.marks), Counter[str]()
        counted = sql.select(*columns, sql.func.count().label("many")).where(memories.c.scope.in_(scopes), LIVE)
        for row in self.database.run(counted.where(within).group_by(*columns)):
            counts.update(dict.fromkeys([row.source, *(row.marks or [])], row.many))
        return counts
