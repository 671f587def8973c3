"""The word index, in FTS5.

A token is a hash of a term, its entry's scope and whether that is marked. So a query reads the lists of its own scopes
and no others, and how rare a word is depends on nobody else's memory. Removed entries are not listed at all.
"""

import asyncio
import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sql

from relay.memory.store import memories
from relay.state.database import Database

from . import dates
from .tables import POSITION_BITS, places, unindexed
from .words import said_by, terms

BATCH, BATCH_CHARACTERS = 100, 20_000
LONGEST_TEXT = 100_000
EVERY_SITTING = "*"  # a term of each sitting's first entry, by which they are counted
WAITING = (
    sql.select(memories, places.c.place)
    .select_from(unindexed.join(memories, memories.c.id == unindexed.c.id))
    .outerjoin(places, places.c.id == memories.c.id)
    .where(unindexed.c.scope == sql.bindparam("scope"))
    .order_by(unindexed.c.id)
    .limit(BATCH)
)
MATCHING = "SELECT rowid FROM memory_words WHERE memory_words MATCH ?"
COUNT = f"SELECT count(*) FROM ({MATCHING} LIMIT ?)"
NEWEST = f"SELECT json_group_array(rowid) FROM ({MATCHING} ORDER BY rowid DESC LIMIT ?)"

Shelf = tuple[str, bool]  # a scope, and whether its marked entries are meant or the others


class Keywords:
    def __init__(self, database: Database) -> None:
        self._database, self._run = database, database.connection.exec_driver_sql

    def count(self, shelves: Sequence[Shelf], any_of: Iterable[str], most: int) -> int:
        return int(self._run(COUNT, (_match(shelves, any_of), most)).scalar_one())

    def places(self, shelves: Sequence[Shelf], any_of: Iterable[str], most: int) -> list[int]:
        """The newest, in rising order. They cross into Python as one value, which is far quicker than row by row."""
        found = self._run(NEWEST, (_match(shelves, any_of), most))
        return sorted(json.loads(found.scalar_one()))

    async def follow(self, scopes: Iterable[str], hurried: bool = False) -> None:
        """Indexes the entries that the triggers have noted: in a hurry, one batch of them."""
        for scope in scopes:
            while self._index_batch(scope) and not hurried:  # noqa: ASYNC110
                await asyncio.sleep(0)

    async def tidy(self) -> None:
        await self.follow(self._database.run(sql.select(unindexed.c.scope).distinct()).scalars().all())
        if self._database.fact("memory_erased"):  # FTS5 keeps a deleted row's tokens until it merges its segments
            await self._merge()
            self._database.set_fact("memory_erased", False)

    async def _merge(self) -> None:
        pages = -50  # a negative number starts a merge of everything, and a positive one carries it on
        while True:
            before = self._run("SELECT total_changes()").scalar_one()
            self._run("INSERT INTO memory_words (memory_words, rank) VALUES ('merge', ?)", (pages,))
            if self._run("SELECT total_changes()").scalar_one() - before < 2:
                return
            pages = abs(pages)
            await asyncio.sleep(0)

    def _index_batch(self, scope: str) -> bool:
        if not self._run("SELECT 1 FROM memory_unindexed WHERE scope = ? LIMIT 1", (scope,)).first():
            return False
        # No wait for the disk: a power cut undoes this whole, and then the entries are still noted as waiting.
        usual, characters = self._run("PRAGMA synchronous").scalar_one(), 0
        self._run("PRAGMA synchronous=NORMAL")
        try:
            with self._database.transaction():
                for entry in self._database.run(WAITING, scope=scope).all():
                    self._index(entry)
                    if (characters := characters + len(entry.text)) > BATCH_CHARACTERS:
                        break
        finally:
            self._run(f"PRAGMA synchronous={usual}")
        return True

    def _index(self, entry: sql.Row[Any]) -> None:
        self._run("DELETE FROM memory_unindexed WHERE id = ?", (entry.id,))
        first = (entry.sitting or entry.id) << POSITION_BITS
        if (place := entry.place) is None:
            next_free = "SELECT coalesce(max(place) + 1, ?1) FROM memory_places WHERE place BETWEEN ?1 AND ?2"
            place = self._run(next_free, (first, first + 2**POSITION_BITS - 1)).scalar_one()
            self._run("INSERT INTO memory_places VALUES (?, ?)", (entry.id, place))
            self._run("INSERT INTO memory_vectors (id, scope) VALUES (?, ?)", (entry.id, entry.scope))
        if entry.removed_at is None:
            found = terms(f"{entry.speaker} {entry.text[:LONGEST_TEXT]}") + dates.stamps(entry.at)
            found += [said_by(name) for name in entry.speaker.split()]
            tokens = _tokens([(entry.scope, entry.marks is not None)], found + [EVERY_SITTING] * (place == first))
            self._run("INSERT INTO memory_words (rowid, tokens) VALUES (?, ?)", (place, " ".join(tokens)))


def _match(shelves: Sequence[Shelf], any_of: Iterable[str]) -> str:
    return " OR ".join(_tokens(shelves, any_of))


def _tokens(shelves: Sequence[Shelf], found: Iterable[str]) -> list[str]:
    names = (f"{term} {marked:d} {scope}" for term in found for scope, marked in shelves)
    return [hashlib.blake2s(name.encode(), digest_size=6).hexdigest() for name in names]
