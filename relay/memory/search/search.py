"""Asks both indexes, and fuses what they find."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sql

from relay.gate.way_out import WayOut
from relay.memory.store import memories
from relay.settings import Settings
from relay.state.database import Database
from sidecar.home import Home

from . import dates, ranking
from .keywords import EVERY_SITTING, Keywords, Shelf
from .meanings import Meanings
from .ranking import Hits
from .tables import places
from .words import FILLER, fold, terms

LONGEST_QUERY, TERMS, RAREST = 1000, 32, 12
READ, COUNTED = 6000, 5000  # places read for one query, and counted for one term: these bound the time of a search


class Search:
    def __init__(self, home: Home, database: Database, settings: Settings, way_out: WayOut | None = None) -> None:
        self._database, self._keywords = database, Keywords(database)
        self._meanings = Meanings(home, database, settings, way_out)

    @property
    def problem(self) -> str:
        """Why only keywords are at work, if that is not by choice."""
        return self._meanings.problem

    async def find(
        self, scopes: Sequence[str], query: str, limit: int, marked: bool = True, hurried: bool = False
    ) -> list[int]:
        """Entries' ids, best first."""
        query = query[:LONGEST_QUERY].encode(errors="replace").decode().strip()
        shelves = [(scope, each) for scope in scopes for each in {False, marked}]
        if not (shelves and query and limit > 0):
            return []
        await self._keywords.follow(scopes, hurried)
        nearest = asyncio.create_task(self._meanings.nearest(scopes, query, marked, hurried))
        await asyncio.sleep(0)  # lets it ask the other process, which then works while this one reads
        words = self._hits(shelves, [[term] for term in (terms(query, FILLER) or terms(query))[:TERMS]])
        spans = self._hits(shelves, dates.named(fold(query), datetime.now(UTC).date()))
        sittings = self._keywords.count(shelves, [EVERY_SITTING], COUNTED)
        best = ranking.spread(ranking.score(words, spans, await nearest, sittings, limit))[:limit]
        allowed = sql.select(places.c.place, memories.c.id).join(memories, memories.c.id == places.c.id)
        allowed = allowed.where(places.c.place.in_(best), memories.c.removed_at.is_(None))
        rows = self._database.run(allowed.add_columns(memories.c.scope, memories.c.marks))
        ids = {row.place: row.id for row in rows if (row.scope, row.marks is not None) in shelves}
        return [ids[place] for place in best if place in ids]

    async def catch_up(self) -> None:
        """Embeds what has no vector yet."""
        await self._keywords.tidy()
        await self._meanings.catch_up()

    async def close(self) -> None:
        """Ends the embedding process."""
        await self._meanings.close()

    def _hits(self, shelves: Sequence[Shelf], groups: list[list[str]]) -> list[Hits]:
        """Rare terms are read whole, and the common ones share what is left."""
        counted = [(self._keywords.count(shelves, group, COUNTED), group) for group in groups]
        rarest, left, found = sorted(each for each in counted if each[0])[:RAREST], READ, []
        for done, (count, group) in enumerate(rarest):
            found.append(Hits(self._keywords.places(shelves, group, left // (len(rarest) - done)), count))
            left -= len(found[-1].places)
        return found
