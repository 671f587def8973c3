"""What the model can do with memory. Writing asks the policy itself, since the deed depends on what is written."""

from dataclasses import dataclass
from typing import Any

from relay.actions.table import Action, Outcome, Parameters
from relay.core import Core
from relay.identity import Turn
from relay.policy.decide import Deed, Effect
from relay.policy.marks import conversation_of
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .archive import Archive
from .facts import LONGEST, Facts, checked
from .quotations import quotation
from .scopes import HOUSEHOLD, OF_A_GROUP, OF_A_MEMBER, Scopes, marks_for, may_remove, own
from .search import Search
from .sight import out_of_sight
from .store import KEPT, LIVE, Entry, Source, Store
from .working_set import line

MOST_FOUND, MOST_LISTED, MOST_FORGOTTEN, REACH, EXCERPT, WHOLE = 8, 50, 20, 3, 500, 4000
REMEMBER = (
    "Keep one fact for later conversations. Quote whole sentences of the user's message exactly where you can: "
    "that needs no approval. lasting: always in your prompt. replaces: an outdated entry."
)
SEARCH = "Search facts, daily notes and all past messages. An empty query lists the latest facts."
FORGET = "Forget entries of memory, or tick items off a shared shopping list, by their numbers."
READ = "Read an entry of memory in full, with the past messages around it."


class Remember(Parameters):
    text: str
    lasting: bool = False
    replaces: int = 0
    shared: bool = False


class Query(Parameters):
    query: str = ""
    shared: bool = False


class Forget(Parameters):
    entries: list[int]


class Read(Parameters):
    entry: int


@dataclass
class MemoryActions:
    core: Core
    store: Store
    scopes: Scopes
    facts: Facts
    archive: Archive
    search: Search

    def actions(self) -> list[Action[Any]]:
        inside = (Effect.INSIDE, Tier.READ_ONLY)
        return [
            Action("remember", REMEMBER, Remember, *inside, self._remember, core=True, repeatable=True),
            Action("search_memory", SEARCH, Query, *inside, self._search, core=True, repeatable=True),
            Action("forget", FORGET, Forget, *inside, self._forget, repeatable=True),
            Action("read_memory", READ, Read, *inside, self._read, repeatable=True),
        ]

    async def _remember(self, turn: Turn, given: Remember) -> Outcome:
        if turn.chat.is_guest:
            raise RefusedError("Nothing is kept from a guest chat. The user can tell me in private.")
        person, text, notice = turn.person, await checked(given.text, self.core.censor), ""
        scope = self.scopes.household(person) if given.shared else own(person, turn.profile.name)
        old = self._removable(turn, [given.replaces], [scope])[0] if given.replaces else None
        marks = self.core.marks.sources(conversation_of(turn))
        # A quotation vouches for its text alone: not for showing it to others, nor for removing another entry.
        if marks and not given.shared and (quoted := quotation(text, turn.words)):
            notice = f" #{old.id} stays too, since removing it needs approval: use forget if it matters." if old else ""
            text, marks, old = quoted, [OF_A_GROUP] * bool(person.room), None
        else:
            detail = ["It is to be lasting." * given.lasting, f"It replaces: {old.text[:LONGEST]}" if old else ""]
            await self._obtain(turn, "remember", text, scope, "\n".join(filter(None, detail)))
        source = Source.JOB if turn.job else Source.AGENT
        number = self.facts.keep(scope, text, source, marks, lasting=given.lasting, replacing=old, person=person.id)
        return Outcome(f"Kept as #{number}.{notice}", facts={"entry": number})

    async def _search(self, turn: Turn, given: Query) -> Outcome:
        scopes = [self.scopes.household(turn.person)] if given.shared else self._readable(turn)
        found = self.store.get(await self.search.find(scopes, given.query, 3 * MOST_FOUND)) if given.query else []
        found = out_of_sight(self.core.database, turn, found)[:MOST_FOUND]
        if given.shared or not given.query:  # "milk" does not answer to "shopping list", so a list comes whole
            found += [each for each in self.store.latest(scopes[:1], KEPT, LIVE, most=MOST_LISTED) if each not in found]
        return self._show(turn, found, EXCERPT)

    async def _read(self, turn: Turn, given: Read) -> Outcome:
        entry = self._live([given.entry], self._readable(turn))[0]
        return self._show(turn, self.archive.around(entry, REACH), WHOLE)

    async def _forget(self, turn: Turn, given: Forget) -> Outcome:
        if not 0 < len(given.entries) <= MOST_FORGOTTEN:
            raise RefusedError(f"Give 1 to {MOST_FORGOTTEN} numbers. The user has /forget for more.")
        entries = self._removable(turn, given.entries, self._readable(turn))
        for scope in sorted({each.scope for each in entries}):
            # Any member may tick off any item, so their words win nothing by making the model do it.
            if scope != HOUSEHOLD or self.core.marks.sources(conversation_of(turn)) != [OF_A_MEMBER]:
                texts = "\n".join(each.text[:LONGEST] for each in entries if each.scope == scope)
                await self._obtain(turn, "forget", texts, scope)
        self.store.remove(entries)
        return Outcome("Forgotten. The user can undo that with /memory restore last.")

    async def _obtain(self, turn: Turn, action: str, target: str, scope: str, detail: str = "") -> None:
        place = (
            "the household's memory" if scope == HOUSEHOLD else "this chat's memory" if turn.person.room else "memory"
        )
        deed = Deed(action, Effect.KEEP, target, f"anything in {place}", detail=detail)
        await self.core.permits.obtain(deed, turn, conversation_of(turn))

    def _show(self, turn: Turn, entries: list[Entry], longest: int) -> Outcome:
        lines = []
        with self.core.database.transaction():
            for entry in entries:
                self.core.marks.take_in(turn, marks := marks_for(turn.person, entry))
                notes = " [shared]" * (entry.scope == HOUSEHOLD) + (f" [from {marks[0]}]" if marks else "")
                lines.append(line(entry, turn.zone, longest) + notes)
        return Outcome("\n".join(lines) or "Nothing was found.")

    def _readable(self, turn: Turn) -> list[str]:
        return self.scopes.readable(turn.person, turn.profile.name)

    def _live(self, numbers: list[int], scopes: list[str]) -> list[Entry]:
        entries = [each for each in self.store.numbered(scopes, numbers) if not each.removed_at]
        if missing := set(numbers) - {each.id for each in entries}:
            raise RefusedError(f"This memory has no entry #{min(missing)}. search_memory gives the numbers.")
        return entries

    def _removable(self, turn: Turn, numbers: list[int], scopes: list[str]) -> list[Entry]:
        entries = self._live(numbers, scopes)
        if not all(may_remove(turn.person, each) for each in entries):
            raise RefusedError("In a group, only its writer or the admin can remove an entry.")
        return entries
