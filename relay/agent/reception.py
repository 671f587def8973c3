"""A message's way into a conversation: it is screened, it leaves its marks, and it is stored."""

from collections.abc import Callable
from dataclasses import dataclass

from relay.gate.known_urls import KnownUrls, urls_in
from relay.identity import Chat, Turn
from relay.inbox.message import Message
from relay.inbox.store import Inbox, State
from relay.outbox.outbox import Outbox
from relay.outbox.quoting import inline
from relay.policy.marks import Marks, conversation_of
from relay.policy.reasons import Reasons
from relay.screening.screen import Screen, Verdict
from relay.state.audit import Audit
from relay.state.database import Database
from sidecar.errors import PlainError

from . import prompt
from .attachments import Attachments
from .gathering import gather
from .holding import Holding
from .transcript import Transcript

BLOCKED = "Screening blocked that message: {reason}\nPut it another way. The owner sets screening with `RELAY_PROFILE`."


@dataclass
class Reception:
    database: Database
    inbox: Inbox
    screen: Screen
    holding: Holding
    attachments: Attachments
    marks: Marks
    known: KnownUrls
    reasons: Reasons
    outbox: Outbox
    audit: Audit
    release: Callable[[Chat], None] = lambda chat: None  # called when a held message is approved

    async def whole(self, turn: Turn, message: Message) -> Message:
        """With the pieces that follow it, and with its speech as words."""
        message = await gather(self.database, self.inbox, message)
        if message.attachments and (heard := await self.attachments.hear(turn, message)) != message:
            self.inbox.rewrite(message := heard)
        return message

    async def admit(self, turn: Turn, message: Message, state: State, transcript: Transcript, then: State) -> bool:
        """Returns whether the message is now in the transcript. One that the admin approved is not screened again."""
        verdict = await self.screen.judge(turn, message.text) if state == State.QUEUED else None
        if verdict and verdict.action != "allow":
            self._turn_back(turn, message, verdict)
            return False
        blocks = prompt.opening(message) + await self.attachments.blocks(turn, message)
        with self.database.transaction():
            if verdict:
                self._record(turn, message, verdict)
            self._mark(turn, message)
            transcript.add("user", blocks)
            self.inbox.move(message, then)
        turn.number, turn.replies_to = message.number, message.replies_to
        return True

    async def steer(self, turn: Turn, transcript: Transcript) -> None:
        """What the same person has sent since the turn began joins it, each after its own screening."""
        while (message := self.inbox.next_queued(turn.chat)) and message.sender == turn.sender:
            try:
                await self.admit(turn, await self.whole(turn, message), State.QUEUED, transcript, State.DONE)
            except PlainError as error:
                with self.database.transaction():
                    self.inbox.move(message, State.DONE)
                    self.outbox.tell(turn.chat, str(error))

    def _turn_back(self, turn: Turn, message: Message, verdict: Verdict) -> None:
        with self.database.transaction():
            self._record(turn, message, verdict)
            self.reasons.keep(turn.person, f"Screening said {verdict.action}: {inline(verdict.reason)}")
            if verdict.action == "hold":
                self.holding.hold(message, verdict.reason, self.release)
            else:
                self.outbox.send(turn.chat, BLOCKED.format(reason=inline(verdict.reason)))
                self.inbox.move(message, State.DONE)

    def _record(self, turn: Turn, message: Message, verdict: Verdict) -> None:
        facts = {"verdict": verdict.action, "by": verdict.by, "reason": verdict.reason, "turn": message.id}
        self.audit.record("verdict", turn.person.id, **facts)
        if verdict.marks:
            self.marks.add(conversation_of(turn), "a message that screening did not clear")

    def _mark(self, turn: Turn, message: Message) -> None:
        sources = {
            "a forwarded message": message.foreign,
            "an attachment": message.attachments,
            "a quoted message": message.quote and message.quote_is_foreign,
            "other people in this chat": turn.person.room,
        }
        for source in filter(sources.get, sources):
            self.marks.add(conversation_of(turn), source)
        if message.foreign:
            self.known.seen(turn.person.workspace, urls_in(message.text))
        else:
            self.known.typed(turn.person.workspace, message.text)
