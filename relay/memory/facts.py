"""The one way in for a fact or a note, whoever writes it."""

import re
from dataclasses import dataclass
from typing import Any

from relay.redaction.censor import Censor
from relay.state.database import Database
from sidecar.errors import RefusedError

from .store import LIVE, Entry, Kind, Source, Store, memories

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
        **more: Any,
    ) -> int:
        """Keeping the same text again adds nothing, unless it is now lasting or no longer marked."""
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
            self.store.remove(outdated, at, successor=number)
        return number
