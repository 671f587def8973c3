"""`/forget`, and the parts of `/memory` that undo it. Nothing here erases: only `/clear` does."""

from collections.abc import Callable
from dataclasses import dataclass

from relay.commands import Menu, Request
from relay.identity import Chat, Person
from relay.outbox.quoting import inline
from sidecar.errors import RefusedError

from .desk import PAGE, Desk, numbers
from .scopes import may_remove, written_by
from .store import LIVE, Condition, Entry, Kind, memories

MOST_OFFERED, MOST_NUMBERS, MOST_SOURCES, BUTTON_BYTES = 5, 100, 30, 64
USAGE = "Write `/forget NUMBER`, `/forget WORDS` or `/forget source NAME`. /memory shows the numbers."
# A day's note is rewritten as the day goes on, and its drafts are of no interest.
REMOVED = ~LIVE & ((memories.c.kind != Kind.NOTE) | memories.c.superseded_by.is_(None))


@dataclass
class Forgetting:
    desk: Desk
    pause_tasks: Callable[[str, Person, Chat], int]

    async def forget(self, request: Request) -> str | Menu:
        match request.words:
            case []:
                raise RefusedError(USAGE)
            case [word, *name] if word.lower() == "source":
                return self._forget_source(request, " ".join(name))
            case words if numbers(words):
                if not (entries := [each for each in self._chosen(request, words) if not each.removed_at]):
                    return "That is forgotten already."
                self.desk.store.remove(entries)
                undo = _button("Undo", "/memory restore", entries) or [("Undo", "/memory restore last")]
                return Menu(f"Forgotten:\n{await self.desk.show(request, entries)}", [undo])
        found = await self.desk.find(request, request.text, MOST_OFFERED)
        rows = [[(str(each.id), f"/forget {each.id}") for each in found], _button("All of these", "/forget", found)]
        text = f"Which shall I forget?\n{await self.desk.show(request, found)}"
        return Menu(text, list(filter(None, rows[: len(found)])))

    async def history(self, request: Request) -> str:
        if not (entries := self._removed(self.desk.readable(request), PAGE)):
            return "Nothing has been removed or replaced."
        how = "`/memory restore NUMBER` brings one back, and `/memory restore last` undoes the last removal."
        return f"**Removed or replaced**, latest first:\n{await self.desk.show(request, entries)}\n\n{how}"

    async def restore(self, request: Request, words: list[str]) -> str:
        if words == ["last"]:
            scopes = self.desk.scopes.of_every_profile(request.person)
            last = [each.removed_at for each in self._removed(scopes, 1)]
            entries = self.desk.store.latest(scopes, REMOVED, memories.c.removed_at.in_(last))
            _check_rights(request, entries)
        elif numbers(words):
            entries = [each for each in self._chosen(request, words) if each.removed_at]
        else:
            raise RefusedError("Write `/memory restore NUMBER` or `/memory restore last`. See `/memory history`.")
        self.desk.store.restore(entries)
        restored = self.desk.store.get([each.id for each in entries[: PAGE + 1]])[:PAGE]
        return f"Restored {len(entries)}.\n{await self.desk.show(request, restored)}"

    def sources(self, request: Request) -> str:
        counts = self.desk.facts.sources(*self._reach(request))
        lines = [f"- {inline(name, 100)} {count}" for name, count in counts.most_common(MOST_SOURCES)]
        how = "\n`/forget source NAME` removes all that came from one, in every profile."
        return "\n".join(["**Entries by source**", *lines, how]) if lines else "Memory is empty."

    def _forget_source(self, request: Request, name: str) -> Menu:
        if request.person.room and not request.person.admin:
            raise RefusedError("In a group, only the admin can forget a whole source.")
        removed = self.desk.facts.forget_source(*self._reach(request), name)
        if not ((paused := self.pause_tasks(name, request.person, request.chat)) or removed):
            raise RefusedError("Nothing in memory came from a source of that name. `/memory sources` lists them.")
        self.desk.core.audit.record("source forgotten", request.person.id, source=name, entries=len(removed))
        text = f"Forgot {len(removed)} from {inline(name)}. This conversation may still hold some of it: send /new."
        text += f" Its tasks ({paused}) are paused: see /task." * bool(paused)
        return Menu(text, [[("Undo", "/memory restore last")]] * bool(removed))

    def _reach(self, request: Request) -> tuple[list[str], Condition]:
        return self.desk.scopes.of_every_profile(request.person), written_by(request.person)

    def _removed(self, scopes: list[str], most: int) -> list[Entry]:
        removed = memories.select().where(memories.c.scope.in_(scopes), REMOVED)
        return self.desk.store.read(removed.order_by(memories.c.removed_at.desc(), memories.c.id).limit(most))

    def _chosen(self, request: Request, words: list[str]) -> list[Entry]:
        wanted = list(dict.fromkeys(numbers(words)))
        if len(wanted) > MOST_NUMBERS:
            raise RefusedError(f"Give at most {MOST_NUMBERS} numbers at once.")
        entries = self.desk.store.numbered(self.desk.readable(request), wanted)
        if missing := set(wanted) - {each.id for each in entries}:
            raise RefusedError(f"This memory has no entry {min(missing)}. /memory shows the numbers.")
        _check_rights(request, entries)
        return entries


def _check_rights(request: Request, entries: list[Entry]) -> None:
    if not all(may_remove(request.person, each) for each in entries):
        raise RefusedError("In a group, only its writer or the admin can remove or restore an entry.")


def _button(label: str, command: str, entries: list[Entry]) -> list[tuple[str, str]]:
    whole = " ".join([command, *(str(each.id) for each in entries)])
    return [(label, whole)] * (len(whole) <= BUTTON_BYTES)
