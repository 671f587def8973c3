"""One turn at a time in each conversation. Every turn ends in an answer or a visible error."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

from relay.core import Core
from relay.hooks import Hooks, HooksOf
from relay.identity import Chat, Person, Turn
from relay.inbox.message import Message
from relay.inbox.store import IN_A_TURN, UNFINISHED, Inbox, State
from relay.outbox.pace import Bucket
from relay.workers import Workers
from sidecar.errors import PlainError

from . import progress as progress_messages
from .conversations import Conversations
from .loop import Loop
from .progress import Progress
from .reception import Reception
from .transcript import UNKNOWN

log = logging.getLogger(__name__)

# Turns that start together share the processor, so all would be answered late, and then queue for Telegram's pace.
STARTS_AT_ONCE, STARTS_A_SECOND = 2, 100
OUR_FAULT = "Something went wrong on my side, and this turn has ended. The relay's log has the cause."


def notice_of(error: Exception, turn: Turn) -> str:
    if isinstance(error, PlainError):
        return str(error)
    log.error("Turn %s failed.", turn.id, exc_info=error)
    return OUR_FAULT


@dataclass
class Turns:
    core: Core
    inbox: Inbox
    conversations: Conversations
    reception: Reception
    loop: Loop
    hooks: HooksOf = lambda turn: None

    def __post_init__(self) -> None:
        self._workers = Workers(self.core.tasks, self._step)
        self._starts = Bucket(STARTS_AT_ONCE, STARTS_A_SECOND)
        self.running: dict[int, Turn] = {}
        self._replies: WeakKeyDictionary[Turn, str] = WeakKeyDictionary()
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
        with self.core.database.transaction():
            stopped = self.inbox.find(*UNFINISHED, chat=chat.id, topic=chat.topic)
            for message in stopped:
                self._drop(message)
        return len(stopped)

    def start_afresh(self, chat: Chat, person: Person) -> int:
        stopped = self.stop(chat)
        ending = Turn(
            0, chat, person, self.conversations.current(chat, person), person.id, self.core.switches.of(chat.id)
        )
        if hooks := self.hooks(ending):
            self.core.tasks.create_task(self._end_conversation(ending, hooks))
        self.conversations.start(chat, person)
        return stopped

    def stop_all(self) -> int:
        return sum(map(self.stop, {message.chat for message in self.inbox.find(*UNFINISHED)}))

    def stop_outdated(self) -> None:
        """A ban or a change of tier takes effect in the middle of a turn too."""
        for turn in list(self.running.values()):
            if not self.core.access.still_holds(turn) and self.stop(turn.chat):
                self.core.outbox.tell(turn.chat, "The admin changed your access, so this work has stopped.")

    def follow_group(self, old: int, new: int) -> None:
        """A turn that is running there resumes under the new id, as it would after a restart."""
        for turn in self.running.values():
            if turn.chat.id == old:
                self._workers.cancel(turn.chat)
        self.core.switches.move_group(old, new)
        self.wake_all()

    async def _end_conversation(self, turn: Turn, hooks: Hooks) -> None:
        with self.core.sandboxes.lent_to(turn):
            await hooks.conversation_end()

    def _drop(self, message: Message) -> None:
        with self.core.database.transaction():
            self.inbox.move(message, State.DONE)
            self.reception.holding.withdraw(message)
            self.core.audit.record("turn stopped", message.sender, turn=message.id)
            progress_messages.clear(self.core.outbox, message.chat, message.id)

    async def _step(self, chat: Chat) -> bool:
        if not (waiting := self.inbox.next_turn(chat)):
            return False
        await self._starts.take()
        (message, state), switches = waiting, self.core.switches.of(chat.id)
        if switches["work"] != "running":
            return False
        if not (person := self.core.access.person(message.sender, chat)):
            self._drop(message)
            return True
        character = self.core.character
        conversation = self.conversations.current(chat, person, renewing=state != State.RUNNING)
        turn = Turn(message.id, chat, person, conversation, message.sender, switches, message.number)
        self.running[turn.id], progress = turn, Progress(self.core.outbox, turn, partial(self._keep, message, turn))
        try:
            turn.zone, turn.profile = self.core.zones.of(person.id), character.profile(character.chosen(chat))
            with progress.running(), self.core.sandboxes.lent_to(turn):
                await self._answer(message, state, turn, progress)
        except Exception as error:  # one turn must not stop the rest
            self.conversations.transcript.cache_clear()  # it may hold what was rolled back
            with self.core.database.transaction():
                self.core.audit.record(
                    "turn failed", person.id, turn=turn.id, reason=(notice := notice_of(error, turn))
                )
                self.core.outbox.tell(chat, notice)
                self.inbox.move(message, State.DONE)
                progress.clear()
        finally:
            if self.running.get(turn.id) is turn:
                del self.running[turn.id]
        return True

    async def _answer(self, message: Message, state: State, turn: Turn, progress: Progress) -> None:
        """The first model call runs beside the screening. Nothing of it is shown, run or stored until that allows."""
        transcript, early = self.conversations.transcript(turn.conversation), None
        hooks = self.hooks(turn)
        try:
            if state == State.RUNNING:
                turn.resumed = True
                transcript.close_open_calls(UNKNOWN)
                progress_messages.clear(self.core.outbox, turn.chat, turn.id)
            else:
                transcript.close_abandoned_turn()
                message = await self.reception.whole(turn, message) if state == State.QUEUED else message
                if own_loop := not self.loop.outside(turn):
                    await self.loop.shorten(turn, transcript)
                opening = await self.reception.opening(turn, message)
                if own_loop and not message.attachments and not (hooks and hooks.precede_the_model):
                    early = asyncio.create_task(
                        self.loop.think(turn, transcript.continued_by(opening.blocks), progress)
                    )
                if not await self.reception.admit(turn, opening, state, transcript, State.RUNNING):
                    return
            progress.screened = True
            await self.loop.run(turn, transcript, progress, early, self.reception.steer)
            if hooks and turn in self._replies:
                await hooks.reply(self._replies[turn])
        finally:
            if early:
                early.cancel()
                await asyncio.gather(early, return_exceptions=True)

    def _keep(self, message: Message, turn: Turn, words: str, last: bool) -> None:
        if words:
            self.core.outbox.send(turn.chat, words)
            self.reception.memory.said(turn, words)
            self._replies[turn] = words
        elif last:
            self.core.audit.record("silence", turn.person.id, turn=turn.id)
        if last:
            self.inbox.move(message, State.DONE)
