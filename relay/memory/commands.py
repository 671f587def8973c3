"""`/memory`, `/remember` and `/remember_long`. What a user commands directly never asks."""

from dataclasses import dataclass
from functools import partial

from relay.commands import Command, Menu, Request
from sidecar.errors import RefusedError

from .desk import PAGE, Desk, numbers
from .facts import LONGEST
from .forgetting import Forgetting
from .household import Household
from .store import KEPT, LIVE, Kind, memories
from .working_set import STANDING_BYTES, fitting

USAGE = "/memory [NUMBER|search WORDS|history|restore|sources|household]"
MOST_FOUND = 8


@dataclass
class MemoryCommands:
    desk: Desk
    forgetting: Forgetting
    household: Household

    def commands(self) -> list[Command]:
        command, for_good = partial(Command, topic="memory", in_groups=True), partial(self._remember, lasting=True)
        return [
            command(USAGE, "See what I remember.", self._memory, in_menu=True),
            command("/remember TEXT", "Keep a fact. I recall it when it matters.", self._remember),
            command("/remember_long TEXT", "Keep a fact that I always have in mind.", for_good),
            command("/forget NUMBER|WORDS|source NAME", "Remove entries. It can be undone.", self.forgetting.forget),
        ]

    async def _memory(self, request: Request) -> str | Menu:
        match [word.lower() for word in request.words]:
            case [] | ["list"]:
                return await self._list(request, 1)
            case ["list", page] if numbers([page]):
                return await self._list(request, min(max(1, *numbers([page])), 10_000))
            case ["history"]:
                return await self.forgetting.history(request)
            case ["restore", *chosen]:
                return await self.forgetting.restore(request, chosen)
            case ["sources"]:
                return self.forgetting.sources(request)
            case ["household", *_]:
                return await self.household.run(request)
            case ["search"]:
                raise RefusedError("Write it as `/memory search WORDS`.")
            case [one] if found := self.desk.store.numbered(self.desk.readable(request), numbers([one])):
                return await self.desk.show(request, found, 3 * LONGEST) + "\n\nIt is removed." * bool(
                    found[0].removed_at
                )
        query = " ".join(request.words[request.words[0].lower() == "search" :])
        return await self.desk.show(request, await self.desk.find(request, query, MOST_FOUND))

    async def _list(self, request: Request, page: int) -> Menu:
        desk, scope, columns = self.desk, self.desk.own(request), memories.c
        counts = {kind: desk.store.count([scope], LIVE, columns.kind == kind) for kind in Kind}
        order = (columns.lasting.desc(), columns.kind, columns.at.desc(), columns.id.desc())
        kept = memories.select().where(columns.scope == scope, KEPT, LIVE).order_by(*order)
        entries = desk.store.read(kept.offset((page - 1) * PAGE).limit(PAGE + 1))
        parts = [
            "**Memory:** " + ", ".join(f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts.items()),
            await desk.show(request, entries[:PAGE]),
            "`/remember TEXT` adds a fact, `/forget NUMBER` removes one, and `/memory search WORDS` finds anything.",
            f"⚠️ {desk.search.problem}" * bool(desk.search.problem),
        ]
        views = ["history", "sources", *["household"] * desk.scopes.shares(request.person)]
        buttons = [(each.title(), f"/memory {each}") for each in views]
        more = [("More", f"/memory list {page + 1}")] * (len(entries) > PAGE)
        return Menu("\n\n".join(filter(None, parts)), [buttons + more])

    async def _remember(self, request: Request, lasting: bool = False) -> str:
        if not request.text:
            raise RefusedError(f"Write the fact after it: `/remember{'_long' * lasting} I am allergic to nuts.`")
        desk, scope = self.desk, self.desk.own(request)
        reply = f"Kept as **{await desk.keep(request, scope, request.text, lasting)}**"
        if not lasting:
            return f"{reply}{', for everyone in this chat' * bool(request.person.room)}."
        pinned = desk.store.latest([scope], KEPT, LIVE, memories.c.lasting)
        if left_out := len(pinned) - len(fitting(pinned, desk.core.zones.of(request.person.id), STANDING_BYTES)):
            return f"{reply}. There is no room to have {left_out} of your lasting facts always in mind: /forget some."
        return f"{reply}, and I will always have it in mind."
