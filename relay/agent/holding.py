"""Messages that wait for the admin's approval. They wait aside, so their sender's conversation goes on."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from relay.approvals.cards import Cards, Outcome, Question
from relay.identity import Chat
from relay.inbox.message import Message
from relay.inbox.store import Inbox, State
from relay.outbox.outbox import Outbox
from relay.outbox.quoting import inline
from relay.people.roster import Roster
from relay.state.database import Database
from sidecar.errors import RefusedError

NOT_RUN = {
    Outcome.DENIED: "The admin declined your message.",
    Outcome.EXPIRED: "The admin did not answer in time, so your message did not run.",
}


@dataclass
class Holding:
    tasks: asyncio.TaskGroup
    database: Database
    inbox: Inbox
    roster: Roster
    cards: Cards
    outbox: Outbox

    def hold(self, message: Message, reason: str, release: Callable[[Chat], None]) -> None:
        if not (admin := self.roster.admin()):
            raise RefusedError("That message needs an admin's approval, and this bot has none yet: `relayctl claim`.")
        self.inbox.move(message, State.HELD)
        if message.sender != admin:
            self.outbox.send(message.chat, f"Your message is waiting for the admin's approval: {inline(reason)}")
        self.tasks.create_task(self._wait(message, admin, reason, release))

    def resume(self, release: Callable[[Chat], None]) -> None:
        if admin := self.roster.admin():
            for message in self.inbox.find(State.HELD):
                self.tasks.create_task(self._wait(message, admin, "It was held before a restart.", release))

    def withdraw(self, message: Message) -> None:
        self.cards.withdraw(_request(message, self.roster.admin()))

    async def _wait(self, message: Message, admin: int, reason: str, release: Callable[[Chat], None]) -> None:
        text = f"**Run this message** from {inline(message.name or '?')} ({message.sender})?\n{inline(reason)}"
        chat = message.chat if message.chat.id == admin and not message.chat.is_guest else Chat(admin)
        outcome = await self.cards.ask(
            Question(admin, chat, text, message.text, _request(message, admin), lasting=True)
        )
        with self.database.transaction():
            if not self.inbox.find(State.HELD, id=message.id):  # its sender has said /stop
                return
            self.inbox.move(message, State.APPROVED if outcome.approved else State.DONE)
            if outcome.approved:
                release(message.chat)
            elif message.sender != admin:
                self.outbox.tell(message.chat, NOT_RUN[outcome])


def _request(message: Message, admin: int | None) -> list[object]:
    return [admin, message.id, message.sender, message.text]
