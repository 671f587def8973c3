"""One turn at a time in each conversation. Every turn ends in an answer or a visible error."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from relay.gate.known_urls import KnownUrls, urls_in
from relay.identity import Chat, Turn
from relay.inbox.message import Message
from relay.inbox.store import IN_A_TURN, UNFINISHED, Inbox, State
from relay.outbox.outbox import Outbox
from relay.outbox.quoting import inline
from relay.people.roster import Roster
from relay.policy.marks import Marks, conversation_of
from relay.policy.reasons import Reasons
from relay.sandbox.pool import Sandboxes
from relay.screening.screen import Screen, Verdict
from relay.state.audit import Audit
from relay.state.database import Database
from relay.workers import Workers
from sidecar.errors import PlainError

from . import progress as progress_messages
from . import prompt
from .holding import Holding
from .loop import Loop
from .progress import Progress
from .transcript import UNKNOWN, Transcript, current_conversation

log = logging.getLogger(__name__)

OUR_FAULT = "Something went wrong on my side, and this turn has ended. The relay's log has the cause."
BLOCKED = "Screening blocked that message: {reason}\nPut it another way. The owner sets screening with `RELAY_PROFILE`."


@dataclass
class Turns:
    tasks: asyncio.TaskGroup
    database: Database
    inbox: Inbox
    roster: Roster
    screen: Screen
    holding: Holding
    loop: Loop
    sandboxes: Sandboxes
    marks: Marks
    known: KnownUrls
    reasons: Reasons
    outbox: Outbox
    audit: Audit

    def __post_init__(self) -> None:
        self._workers = Workers(self.tasks, self._step)
        self._running: dict[int, tuple[Message, Turn]] = {}
        self.wake: Callable[[Chat], None] = self._workers.wake

    def resume(self) -> None:
        self.holding.resume(self.wake)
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

    def stop_outdated(self) -> None:
        """A ban or a change of tier takes effect in the middle of a turn too."""
        for message, turn in list(self._running.values()):
            if self.roster.find(message.sender) != turn.person and self.stop(turn.chat):
                self.outbox.tell(turn.chat, "The admin changed your access, so this work has stopped.")

    def _drop(self, message: Message) -> None:
        with self.database.transaction():
            self.inbox.move(message, State.DONE)
            self.holding.withdraw(message)
            self.audit.record("turn stopped", message.sender, turn=message.id)
            progress_messages.clear(self.outbox, message.chat, message.id)

    async def _step(self, chat: Chat) -> bool:
        if not (waiting := self.inbox.next_turn(chat)):
            return False
        message, state = waiting
        if not (person := self.roster.find(message.sender)):
            self._drop(message)
            return True
        turn = Turn(message.id, chat, person, current_conversation(self.database, chat, person))
        progress = Progress(self.outbox, turn)
        self._running[turn.id] = message, turn
        try:
            with progress.running(), self.sandboxes.lent_to(turn):
                await self._answer(message, state, turn, progress)
        except Exception as error:  # one turn must not stop the rest
            if not isinstance(error, PlainError):
                log.exception("Turn %s failed.", turn.id)
            notice = str(error) if isinstance(error, PlainError) else OUR_FAULT
            with self.database.transaction():
                self.audit.record("turn failed", person.id, turn=turn.id, reason=notice)
                self.outbox.tell(chat, notice)
                self._finish(message, progress)
        finally:
            del self._running[turn.id]
        return True

    async def _answer(self, message: Message, state: State, turn: Turn, progress: Progress) -> None:
        """The first model call runs beside the screening. Nothing of it is shown, run or stored until that allows."""
        resumed = state == State.RUNNING
        transcript = Transcript(self.database, turn.conversation)
        if resumed:
            transcript.close_open_calls(UNKNOWN)
            progress_messages.clear(self.outbox, turn.chat, turn.id)
        else:
            transcript.close_abandoned_turn()
        messages = transcript.messages if resumed else transcript.continued_by(prompt.opening(message))
        first = asyncio.create_task(self.loop.think(turn, messages, progress))
        try:
            verdict = await self.screen.judge(turn, message.text) if state == State.QUEUED else None
            if resumed or self._begin(message, turn, transcript, verdict):
                progress.screened = True
                await self.loop.run(turn, transcript, progress, first, partial(self._finish, message, progress))
        finally:
            first.cancel()
            await asyncio.gather(first, return_exceptions=True)

    def _begin(self, message: Message, turn: Turn, transcript: Transcript, verdict: Verdict | None) -> bool:
        """Without a verdict, the admin has approved the message."""
        with self.database.transaction():
            if verdict:
                facts = {
                    "verdict": verdict.action,
                    "by": verdict.by,
                    "reason": verdict.reason,
                    "turn": turn.id,
                }
                self.audit.record("verdict", turn.person.id, **facts)
            if verdict and verdict.action != "allow":
                self.reasons.keep(turn.person, f"Screening said {verdict.action}: {inline(verdict.reason)}")
            if verdict and verdict.marks:
                self.marks.add(conversation_of(turn), "a message that screening did not clear")
            if verdict and verdict.action == "block":
                self.outbox.send(turn.chat, BLOCKED.format(reason=inline(verdict.reason)))
                self.inbox.move(message, State.DONE)
            elif verdict and verdict.action == "hold":
                self.holding.hold(message, verdict.reason, self.wake)
            else:
                if message.foreign:
                    self.marks.add(conversation_of(turn), "a forwarded message")
                    self.known.seen(turn.person.workspace, urls_in(message.text))
                else:
                    self.known.typed(turn.person.workspace, message.text)
                transcript.add("user", prompt.opening(message))
                self.inbox.move(message, State.RUNNING)
                return True
        return False

    def _finish(self, message: Message, progress: Progress) -> None:
        self.inbox.move(message, State.DONE)
        progress.finish()
