"""Asks both indexes, and fuses what they find."""

import asyncio
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import sqlalchemy as sql

from relay.memory.store import memories
from relay.settings import Settings
from relay.state.database import Database
from sidecar.home import Home

from . import dates
from .keywords import EVERY_SITTING, Keywords, Shelf
from .meanings import Meanings
from .ranking import Evidence, Hits, rank
from .tables import places
from .words import FILLER, fold, said_by, terms

if TYPE_CHECKING:  # it brings the model's and Telegram's libraries, which `relayctl memory` does without
    from relay.gate.way_out import WayOut

# These bound the time of a search, however much is stored.
LONGEST_QUERY, TERMS, RAREST, NAMES = 1000, 24, 12, 6
READ, READ_IN_A_HURRY = 10_000, 4000  # places, for all of a query's words
COUNTED, SITTINGS_COUNTED = 3000, 10_000
WORD = re.compile(r"(\w+)(?:['’]s\b)?")
ENTRIES = (
    sql.select(places.c.place, memories.c.id, memories.c.scope, memories.c.marks.is_not(None).label("marked"))
    .join(memories, memories.c.id == places.c.id)
    .where(places.c.place.in_(sql.bindparam("places", expanding=True)), memories.c.removed_at.is_(None))
)


class Search:
    def __init__(self, home: Home, database: Database, settings: Settings, way_out: "WayOut | None" = None) -> None:
        self._database, self._keywords = database, Keywords(database)
        self._meanings = Meanings(home, database, settings, way_out)

    @property
    def problem(self) -> str:
        """Why only keywords are at work, if that is not by choice."""
        return self._meanings.problem

    async def find(
        self, scopes: Sequence[str], query: str, limit: int, marked: bool = True, hurried: bool = False
    ) -> list[int]:
        """Entries' ids, best first. A hurried search never waits for the model to start, nor for a service."""
        query = query[:LONGEST_QUERY].encode(errors="replace").decode().strip()
        shelves = [(scope, each) for scope in scopes for each in {False, marked}]
        if not (shelves and query and limit > 0):
            return []
        await self._keywords.follow(scopes, hurried)
        names = self._speakers_named(shelves, query)
        # To the model, a name outweighs the subject, and finds the greetings.
        subject = WORD.sub(lambda word: "" if word[1] in names else word[0], query)
        nearest = self._meanings.ask(scopes, subject if terms(subject, FILLER) else query, marked, hurried)
        await asyncio.sleep(0)  # lets the question reach the other process, which then works beside this one
        evidence = self._evidence(shelves, query, names, READ_IN_A_HURRY if hurried else READ)
        best = rank(evidence, await nearest, limit)
        # The indexes have kept to these shelves already. This holds against a change since, and a hash's collision.
        rows = self._database.run(ENTRIES, places=best)
        ids = {row.place: row.id for row in rows if (row.scope, row.marked) in shelves}
        return [ids[place] for place in best if place in ids]

    async def catch_up(self) -> None:
        """Indexes and embeds all that waits. A failure of the model is not raised, but told in `problem`."""
        await self._keywords.tidy()
        await self._meanings.catch_up()

    async def close(self) -> None:
        """Ends the embedding process."""
        await self._meanings.close()

    def _speakers_named(self, shelves: Sequence[Shelf], query: str) -> list[str]:
        capitalised = list(dict.fromkeys(word for word in WORD.findall(query) if word.istitle()))[:NAMES]
        return [word for word in capitalised if self._keywords.count(shelves, [said_by(word)], 1)]

    def _evidence(self, shelves: Sequence[Shelf], query: str, names: list[str], most: int) -> Evidence:
        words = [[term] for term in (terms(query, FILLER) or terms(query))[:TERMS]]
        return Evidence(
            words=self._hits(shelves, words, most),
            spans=self._hits(shelves, dates.named(fold(query), datetime.now(UTC).date()), most // 2),
            speakers=self._hits(shelves, [[said_by(name)] for name in names], most // 4),
            sittings=self._keywords.count(shelves, [EVERY_SITTING], SITTINGS_COUNTED),
        )

    def _hits(self, shelves: Sequence[Shelf], groups: list[list[str]], left: int) -> list[Hits]:
        """Rare terms are read whole, and the common ones share what is left."""
        counted = [(self._keywords.count(shelves, group, COUNTED), group) for group in groups]
        rarest, found = sorted(each for each in counted if each[0])[:RAREST], []
        for done, (count, group) in enumerate(rarest):
            if read := self._keywords.places(shelves, group, left // (len(rarest) - done)):
                found.append(Hits(read, count))
                left -= len(read)
        return found
