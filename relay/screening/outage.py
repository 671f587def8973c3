"""While the observer is down, other people's messages wait, and the admin gets one card for the whole outage."""

import asyncio

from relay.approvals.cards import Cards, Question
from relay.identity import Chat
from relay.people.roster import Roster

QUESTION = (
    "**Screening is down, and other people's messages are waiting.** They go on by themselves when it is back.\n"
    "Approve to let them through unscreened until then. Their conversations will be marked."
)


class Outage:
    def __init__(self, tasks: asyncio.TaskGroup, cards: Cards, roster: Roster) -> None:
        self._tasks, self._cards, self._roster = tasks, cards, roster
        self._card: asyncio.Task[bool] | None = None

    @property
    def waived(self) -> bool:
        return bool(self._card and self._card.done() and self._card.result())

    def report(self, problem: str) -> None:
        if not self._card and (admin := self._roster.admin()):
            self._card = self._tasks.create_task(self._ask(admin, problem))

    def end(self) -> None:
        if self._card:
            self._card.cancel()
        self._card = None

    async def _ask(self, admin: int, problem: str) -> bool:
        return (await self._cards.ask(Question(admin, Chat(admin), QUESTION, problem, "observer outage"))).approved
