"""What the chat commands share: whose memory a request means, and how entries are shown to a person."""

from collections.abc import Sequence
from dataclasses import dataclass

from relay.commands import Request
from relay.core import Core
from relay.outbox.quoting import inline
from sidecar.errors import RefusedError

from .facts import LONGEST, Facts, checked, one_line
from .scopes import HOUSEHOLD, OF_A_GROUP, OF_A_MEMBER, Scopes, marks_for, own
from .search import Search
from .store import Entry, Kind, Source, Store
from .working_set import day

PAGE, EXCERPT = 15, 160


def numbers(words: Sequence[str]) -> list[int]:
    """None, unless every word is one."""
    bare = [each.strip("#,") for each in words]
    return [int(each) for each in bare] if all(each.isdecimal() and len(each) < 19 for each in bare) else []


@dataclass
class Desk:
    core: Core
    store: Store
    scopes: Scopes
    facts: Facts
    search: Search

    def own(self, request: Request) -> str:
        return own(request.person, self.core.character.chosen(request.chat))

    def readable(self, request: Request) -> list[str]:
        return self.scopes.readable(request.person, self.core.character.chosen(request.chat))

    async def keep(self, request: Request, scope: str, text: str, lasting: bool = False) -> int:
        text, person = await checked(text, self.core.censor), request.person
        marks = [OF_A_GROUP] * bool(person.room)
        return self.facts.keep(scope, text, Source.USER, marks, lasting=lasting, person=person.id)

    async def find(self, request: Request, query: str, most: int) -> list[Entry]:
        if not (found := self.store.get(await self.search.find(self.readable(request), query, most))):
            raise RefusedError("Nothing in memory matches that. /memory lists the facts.")
        return found

    async def show(self, request: Request, entries: Sequence[Entry], longest: int = EXCERPT) -> str:
        """The relay's own replies skip the vault's mask, so each text gets it here, before it is cut short."""
        zone, lines = self.core.zones.of(request.person.id), []
        for entry in entries[:PAGE]:
            text = one_line(await self.core.censor.text(entry.text[: 4 * LONGEST]))
            notes = ", ".join(filter(None, [day(entry.at, zone), *self._notes(request, entry)]))
            lines.append(f"- {'📌 ' * entry.lasting}**{entry.id}** {inline(text, longest)} ({notes})")
        return "\n".join(lines + [f"- and {len(entries) - PAGE} more"] * (len(entries) > PAGE))

    def _notes(self, request: Request, entry: Entry) -> list[str]:
        marks = [each for each in marks_for(request.person, entry) if each not in (OF_A_GROUP, OF_A_MEMBER)]
        writer = entry.person or 0
        by_another = entry.source == Source.USER or entry.scope == HOUSEHOLD
        return [
            "" if entry.kind == Kind.FACT else entry.kind,
            "household" * (entry.scope == HOUSEHOLD),
            f"by {entry.source}" * (entry.source != Source.USER and entry.kind != Kind.NOTE),
            inline(self.core.roster.name(writer), 30) if by_another and writer not in (0, request.person.id) else "",
            f"marked by {inline(marks[0], 60)}{' and more' * (len(marks) > 1)}" if marks else "",
            f"replaced by {entry.superseded_by}" if entry.superseded_by else "",
        ]
