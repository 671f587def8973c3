"""What the rest of the relay asks of memory."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

import sqlalchemy as sql

from relay.actions.table import Action
from relay.commands import Command
from relay.core import Core
from relay.identity import Chat, Person, Turn
from relay.policy.marks import conversation_of

from .actions import MemoryActions
from .archive import Archive
from .commands import MemoryCommands
from .desk import Desk
from .facts import Facts
from .forgetting import Forgetting
from .household import Household
from .reflection import Reflection
from .repeats import repeats
from .scopes import Scopes, own
from .search import Search
from .store import LIVE, Kind, Source, Store, memories
from .working_set import WorkingSet

log = logging.getLogger(__name__)

LOOK_SECONDS, OVERDUE_SECONDS = 30, 6 * 3600
REPEATS_SECONDS, MOST_COMPARED = 30 * 86_400, 5000
NEWEST = sql.select(sql.func.max(memories.c.id))


class Memory:
    def __init__(self, core: Core) -> None:
        self._core, self.store = core, Store(core.database)
        self.search = Search(core.home, core.database, core.settings, core.way_out)
        self._scopes, self._facts = Scopes(core.database, core.switches), Facts(core.database, self.store)
        self._archive = Archive(core, self.store)
        self._working_set = WorkingSet(core.database, self.store, self._scopes, self.search)
        self._embedded: int | None = None  # the newest entry when the index last caught up
        self._embedded_at = self._heard_at = time.time()

    def commands(self, pause_tasks: Callable[[str, Person, Chat], int]) -> list[Command]:
        desk = Desk(self._core, self.store, self._scopes, self._facts, self.search)
        return MemoryCommands(desk, Forgetting(desk, pause_tasks), Household(desk)).commands()

    def actions(self) -> list[Action[Any]]:
        return MemoryActions(self._core, self.store, self._scopes, self._facts, self._archive, self.search).actions()

    async def run(self) -> None:
        """The work that is done while chats are quiet. It runs until it is cancelled."""
        try:
            async with asyncio.TaskGroup() as duties:
                duties.create_task(self._while_quiet(Reflection(self._core, self.store, self._facts).run))
                duties.create_task(self._while_quiet(self._embed))
        finally:
            await self.search.close()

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
        self._heard_at = time.time()

    def said(self, turn: Turn, text: str) -> None:
        """The agent has sent these words. Called inside the transaction that stores them."""
        marks = self._core.marks.sources(conversation_of(turn))
        self._archive.add(turn, text, "assistant", Source.JOB if turn.job else Source.AGENT, marks)

    def erase(self, chat: Chat, person: Person) -> None:
        """For `/clear`."""
        self._archive.erase(chat, person)
        self._embedded = 0  # the index has traces to drop

    def repeated(self, person: Person, chat: Chat) -> list[tuple[str, list[float]]]:
        """Their own requests that recur on three or more days of the last thirty, with their times."""
        columns, scope = memories.c, own(person, self._core.character.chosen(chat))
        theirs = (columns.kind == Kind.MESSAGE, columns.source == Source.USER, columns.marks.is_(None), LIVE)
        recent = self.store.latest([scope], *theirs, columns.at > time.time() - REPEATS_SECONDS, most=MOST_COMPARED)
        return repeats(recent, self._core.zones.of(person.id))

    async def _while_quiet(self, duty: Callable[[float], Awaitable[None]]) -> None:
        """`duty` is given the time since which a chat must have rested."""
        rest = 60 * self._core.settings.quiet_minutes
        while True:
            await asyncio.sleep(min(rest, LOOK_SECONDS))
            try:
                await duty(time.time() - rest)
            except Exception:  # the chats must go on without it
                log.exception("Memory's background work failed.")
                await asyncio.sleep(rest)

    async def _embed(self, quiet_since: float) -> None:
        """A bot that is never quiet still gets its turn, a few times a day."""
        newest = self._core.database.run(NEWEST).scalar()
        overdue = time.time() - self._embedded_at > OVERDUE_SECONDS
        if overdue or (newest != self._embedded and self._heard_at < quiet_since):
            self._embedded, self._embedded_at = newest, time.time()
            await self.search.catch_up()
