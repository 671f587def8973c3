"""What a turn is told unasked. Outside a group it holds nothing marked, so it never marks a conversation."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from weakref import WeakKeyDictionary

import sqlalchemy as sql

from relay.identity import Turn
from relay.state.database import Database

from .facts import one_line
from .scopes import Scopes, own
from .search import Search
from .sight import out_of_sight, visible_since
from .store import LIVE, Entry, Kind, Store, memories

STANDING_BYTES, RECALLED_BYTES, MOST_NOTES, MOST_RECALLED, CANDIDATES = 2000, 1000, 2, 4, 12
EXCERPT, CONVERSATIONS_TRACKED = 300, 256
FOREMOST = (
    sql.select(memories.c.id)
    .where(memories.c.scope == sql.bindparam("of"), LIVE)
    .order_by(memories.c.marks.is_not(None) & ~sql.bindparam("marked", type_=sql.Boolean))
    .order_by(memories.c.lasting.desc(), memories.c.at.desc())
    .correlate(None)
)
# Each kind has a limit of its own, or two months of notes would push out every older fact.
STANDING = (
    memories.select()
    .where(
        memories.c.id.in_(FOREMOST.where(memories.c.kind == Kind.FACT).limit(60))
        | memories.c.id.in_(FOREMOST.where(memories.c.kind == Kind.NOTE).limit(MOST_NOTES + 1))
    )
    .order_by(memories.c.lasting.desc(), memories.c.at.desc())
)
HEADING, RECALLED = "# Memory", "[Recalled from memory; it may not be relevant]"
MORE = "More is kept than is shown here: use search_memory."
SHARED = "This user's household shares a memory, such as its shopping list. Reach it with shared=true."


def day(at: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(at, zone).date().isoformat()


def line(entry: Entry, zone: tzinfo, longest: int) -> str:
    """As the model reads it."""
    text, what = one_line(entry.text[: 2 * longest]), entry.speaker or ("lasting" if entry.lasting else entry.kind)
    return f"- #{entry.id} {day(entry.at, zone)} {one_line(what)}: {text[:longest]}{'…' * (len(text) > longest)}"


def fitting(entries: Iterable[Entry], zone: tzinfo, room: int) -> dict[int, str]:
    lines = {}
    for entry in entries:
        text = line(entry, zone, room if entry.lasting else EXCERPT)
        if (size := len(text.encode()) + 1) <= room:
            lines[entry.id], room = text, room - size
    return lines


@dataclass
class WorkingSet:
    database: Database
    store: Store
    scopes: Scopes
    search: Search

    def __post_init__(self) -> None:
        self._offered: WeakKeyDictionary[Turn, list[int]] = WeakKeyDictionary()
        self._told = functools.lru_cache(CONVERSATIONS_TRACKED)(lambda conversation, since: set[int]())

    def standing(self, turn: Turn) -> str:
        lines, more = self._standing(turn)
        parts = [*lines.values(), *[MORE] * more, *[SHARED] * self.scopes.shares(turn.person)]
        return "\n".join([HEADING, *parts]) if parts else ""

    async def recalled(self, turn: Turn, text: str) -> str:
        self._offered.pop(turn, None)
        scope, marked = own(turn.person, turn.profile.name), bool(turn.person.room)
        found = self.store.get(await self.search.find([scope], text, CANDIDATES, marked=marked, hurried=True))
        if not (found := out_of_sight(self.database, turn, found)):
            return ""
        known = self._standing(turn)[0].keys() | self._told_to(turn)
        new = [each for each in found[:MOST_RECALLED] if each.id not in known]
        lines = fitting(new, turn.zone, RECALLED_BYTES)
        self._offered[turn] = list(lines)
        return "\n".join([RECALLED, *lines.values()]) if lines else ""

    def admitted(self, turn: Turn) -> None:
        """What was recalled for the message is in the transcript now, so it is not told again."""
        if numbers := self._offered.pop(turn, None):
            self._told_to(turn).update(numbers)

    def _told_to(self, turn: Turn) -> set[int]:
        return self._told(turn.conversation, visible_since(self.database, turn))

    def _standing(self, turn: Turn) -> tuple[dict[int, str], bool]:
        """The lines, and whether any were left out. A group's are the same for every speaker, for the cache."""
        group = bool(turn.person.room)
        kept = self.store.read(STANDING, of=own(turn.person, turn.profile.name), marked=group)
        usable = [each for each in kept if group or not each.marks]
        old_notes = {each.id for each in [each for each in usable if each.kind == Kind.NOTE][MOST_NOTES:]}
        wanted = (each for each in usable if each.id not in old_notes)
        lines = fitting(wanted, UTC if group else turn.zone, STANDING_BYTES)
        return lines, len(lines) < len(kept)
