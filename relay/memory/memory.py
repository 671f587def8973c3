"""What the rest of the relay asks of memory."""

import time
from typing import Any

from relay.actions.table import Action
from relay.commands import Command
from relay.core import Core
from relay.identity import Chat, Person, Turn
from relay.policy.marks import conversation_of

from .actions import MemoryActions
from .archive import Archive
from .facts import Facts
from .repeats import repeats
from .scopes import Scopes, own
from .search import Search
from .store import LIVE, Kind, Source, Store, memories
from .working_set import WorkingSet

REPEATS_SECONDS, MOST_COMPARED = 30 * 86_400, 5000


class Memory:
    def __init__(self, core: Core) -> None:
        self._core, self.store = core, Store(core.database)
        self._search = Search(core.home, core.database, core.settings, core.way_out)
        self._scopes, self._facts = Scopes(core.database, core.switches), Facts(core.database, self.store)
        self._archive = Archive(core, self.store)
        self._working_set = WorkingSet(self.store, self._scopes, self._archive, self._search)

    def commands(self) -> list[Command]:
        return []

    def actions(self) -> list[Action[Any]]:
        return MemoryActions(self._core, self.store, self._scopes, self._facts, self._archive, self._search).actions()

    async def run(self) -> None:
        """The work that is done while chats are quiet. It runs until it is cancelled."""

    def standing(self, turn: Turn) -> str:
        """For the system prompt."""
        return self._working_set.standing(turn)

    async def recalled(self, turn: Turn, text: str) -> str:
        """For the turn's opening. It runs before screening has answered, so it stores nothing."""
        return await self._working_set.recalled(turn, text)

    def heard(self, turn: Turn, text: str, name: str, marks: list[str]) -> None:
        """A message has passed screening. Called inside the transaction that stores it."""
        self._archive.add(turn, text, name or "user", Source.USER, marks)
        self._working_set.admitted(turn)

    def said(self, turn: Turn, text: str) -> None:
        """The agent has sent these words. Called inside the transaction that stores them."""
        marks = self._core.marks.sources(conversation_of(turn))
        self._archive.add(turn, text, "assistant", Source.JOB if turn.job else Source.AGENT, marks)

    def erase(self, chat: Chat, person: Person) -> None:
        """For `/clear`."""
        self._archive.erase(chat, person)

    def repeated(self, person: Person, chat: Chat) -> list[tuple[str, list[float]]]:
        """Their own requests that recur on three or more days of the last thirty, with their times."""
        columns, scope = memories.c, own(person, self._core.character.chosen(chat))
        theirs = (columns.kind == Kind.MESSAGE, columns.source == Source.USER, columns.marks.is_(None), LIVE)
        recent = self.store.latest([scope], *theirs, columns.at > time.time() - REPEATS_SECONDS, most=MOST_COMPARED)
        return repeats(recent, self._core.zones.of(person.id))
