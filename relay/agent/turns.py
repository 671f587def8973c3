"""One turn at a time in each conversation. Every turn ends in an answer or a visible error."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from relay.identity import Chat, Turn
from relay.inbox.message import Message
from relay.inbox.store import IN_A_TURN, UNFINISHED, Inbox, State
from relay.outbox.outbox import Outbox
from relay.people.access import Access
from relay.sandbox.pool import Sandboxes
from relay.state.audit import Audit
from relay.state.database import Database
from relay.workers import Workers
from sidecar.errors import PlainError

from . import progress as progress_messages
from . import prompt
from .conversations import Conversations
from .loop import Loop
from .progress import Progress
from .reception import Reception
from .transcript import UNKNOWN

log = logging.getLogger(__name__)

OUR_FAULT = "Something went wrong on my side, and this turn has ended. The relay's log has the cause."


@dataclass
class Turns:
    tasks: asyncio.TaskGroup
    database: Database
    inbox: Inbox
    access: Access
    conversations: Conversations
    reception: Reception
    loop: Loop
    sandboxes: Sandboxes
    outbox: Outbox
    audit: Audit

    def __post_init__(self) -> None:
        self._workers = Workers(self.tasks, self._step)
        self.running: dict[int, Turn] = {}
        self.wake: Callable[[Chat], None] = self._workers.wake
        self.reception.release = self.wake

    def resume(self) -> None:
        self.reception.holding.resume(self.wake)
        self.wake_all()

    def wake_all(self) -> None:
        for message in self.inbox.find(*IN_A_TURN):
            self.wake(message.chat)

    def stop(self, chat: Chat) -> int:
        """Ends the running turn and drops those behind it. Returns how many there were."""
        self._workers.cancel(chat)
        with self.database.transaction():
            stopped = self.inbox.find(*UNFINISHED, chat=chat.id, topic=chat.topic)
            for message in stopped:
                self._drop(message)
        return len(stopped)

    def stop_all(self) -> int:
        return sum(map(self.stop, {message.chat for message in self.inbox.find(*UNFINISHED)}))

    def stop_outdated(self) -> None:
        """A ban or a change of tier takes effect in the middle of a turn too."""
        for turn in list(self.running.values()):
            if not self.access.still_holds(turn) and self.stop(turn.chat):
                self.outbox.tell(turn.chat, "The admin changed your access, so this work has stopped.")

    def follow_group(self, old: int, new: int) -> None:
        """A turn that is running there resumes under the new id, as it would after a restart."""
        for turn in self.running.values():
            if turn.chat.id == old:
                self._workers.cancel(turn.chat)
        self.access.switches.move_group(old, new)
        self.wake_all()

    def _drop(self, message: Message) -> None:
        with self.database.transaction():
            self.inbox.move(message, State.DONE)
            self.reception.holding.withdraw(message)
            self.audit.record("turn stopped", message.sender, turn=message.id)
            progress_messages.clear(self.outbox, message.chat, message.id)

    async def _step(self, chat: Chat) -> bool:
        if not (waiting := self.inbox.next_turn(chat)):
            return False
        (message, state), switches = waiting, self.access.switches.of(chat.id)
        if switches["work"] != "running":
            return False
        if not (person := self.access.person(message.sender, chat)):
            self._drop(message)
            return True
        conversation = self.conversations.current(chat, person, renewing=state != State.RUNNING)
        turn = Turn(message.id, chat, person, conversation, message.sender, switches, message.number)
        self.running[turn.id], progress = turn, Progress(self.outbox, turn)
        try:
            with progress.running(), self.sandboxes.lent_to(turn):
                await self._answer(message, state, turn, progress)
        except Exception as error:  # one turn must not stop the rest
            if not isinstance(error, PlainError):
                log.exception("Turn %s failed.", turn.id)
                self.conversations.transcript.cache_clear()  # it may hold what was rolled back
            notice = str(error) if isinstance(error, PlainError) else OUR_FAULT
            with self.database.transaction():
                self.audit.record("turn failed", person.id, turn=turn.id, reason=notice)
                self.outbox.tell(chat, notice)
                self._finish(message, progress)
        finally:
            if self.running.get(turn.id) is turn:
                del self.running[turn.id]
        return True

    async def _answer(self, message: Message, state: State, turn: Turn, progress: Progress) -> None:
        """The first model call runs beside the screening. Nothing of it is shown, run or stored until that allows."""
        transcript, early = self.conversations.transcript(turn.conversation), None
        if state == State.RUNNING:
            transcript.close_open_calls(UNKNOWN)
            progress_messages.clear(self.outbox, turn.chat, turn.id)
        else:
            transcript.close_abandoned_turn()
            message = await self.reception.whole(turn, message) if state == State.QUEUED else message
            await self.loop.shorten(turn, transcript)
            if not message.attachments:
                messages = transcript.continued_by(prompt.opening(message))
                early = asyncio.create_task(self.loop.think(turn, messages, progress))
        try:
            if state == State.RUNNING or await self.reception.admit(turn, message, state, transcript, State.RUNNING):
                progress.screened = True
                first = await self.loop.next_reply(turn, transcript, progress, early)
                await self.loop.run(turn, transcript, progress, first, partial(self._finish, message, progress))
        finally:
            if early:
                early.cancel()
                await asyncio.gather(early, return_exceptions=True)

    def _finish(self, message: Message, progress: Progress) -> None:
        self.inbox.move(message, State.DONE)
        progress.finish()
