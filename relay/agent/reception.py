"""A message's way into a conversation: it is screened, it leaves its marks, and it is stored."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from relay.core import Core
from relay.gate.known_urls import urls_in
from relay.hooks import HooksOf
from relay.identity import Chat, Turn
from relay.inbox.message import Message
from relay.inbox.store import Inbox, State
from relay.memory.memory import Memory
from relay.memory.scopes import OF_A_GROUP
from relay.model.reply import Block
from relay.outbox.quoting import inline
from relay.policy.marks import conversation_of
from relay.screening.screen import UNCLEARED, Screen, Verdict
from sidecar.errors import PlainError

from . import prompt
from .attachments import Attachments
from .gathering import gather
from .holding import Holding
from .news import News
from .transcript import Transcript

FORWARDED = "a forwarded message"
BLOCKED = "Screening blocked that message: {reason}\nPut it another way. The owner sets screening with `RELAY_PROFILE`."


@dataclass(frozen=True)
class Opening:
    """A message as the model gets it."""

    message: Message
    blocks: list[Block]
    news: list[int]  # what the blocks tell of, so that it is told once


@dataclass
class Reception:
    core: Core
    inbox: Inbox
    screen: Screen
    holding: Holding
    attachments: Attachments
    memory: Memory
    news: News
    release: Callable[[Chat], None] = lambda chat: None  # called when a held message is approved
    hooks: HooksOf = lambda turn: None

    async def whole(self, turn: Turn, message: Message) -> Message:
        """With the pieces that follow it, and with its speech as words."""
        message = await gather(self.core.database, self.inbox, message)
        if message.attachments and (heard := await self.attachments.hear(turn, message)) != message:
            self.inbox.rewrite(message := heard)
        return message

    async def opening(self, turn: Turn, message: Message) -> Opening:
        news, recalled = self.news.waiting(turn.chat, turn.profile.name), await self.memory.recalled(turn, message.text)
        turn.memory += f"\n\n{recalled}" * bool(recalled)
        context = [{"type": "text", "text": text} for text in (recalled, *news.values()) if text]
        return Opening(message, [*prompt.opening(message, turn.zone), *context], list(news))

    async def admit(self, turn: Turn, opening: Opening, state: State, transcript: Transcript, then: State) -> bool:
        """Returns whether the message is now in the transcript. One that the admin approved is not screened again."""
        message = opening.message
        verdict = await self.screen.judge(turn, message.text) if state == State.QUEUED else None
        if verdict and verdict.action != "allow":
            self._turn_back(turn, message, verdict)
            return False
        blocks = opening.blocks + await self.attachments.blocks(turn, message)
        uncleared = verdict.marks if verdict else UNCLEARED in self.core.marks.sources(conversation_of(turn))
        if hooks := self.hooks(turn):
            self._mark(turn, message, uncleared)  # before a plugin's sandbox takes the words in
            if (text := await hooks.message(message.text)) != message.text:
                blocks[:1] = prompt.opening(replace(message, text=text), turn.zone)
        with self.core.database.transaction():
            if verdict:
                self._record(turn, message, verdict)
            marks = self._mark(turn, message, uncleared)
            self.memory.heard(turn, message.text, message.name, marks)
            self.news.told(opening.news)
            transcript.add("user", blocks)
            self.inbox.move(message, then)
        turn.number, turn.replies_to = message.number, message.replies_to
        turn.words += f"\n{message.text}" * (not marks)
        return True

    async def steer(self, turn: Turn, transcript: Transcript) -> None:
        """What the same person has sent since the turn began joins it, each after its own screening."""
        if self.core.switches.of(turn.chat.id)["work"] != "running":
            return
        while (message := self.inbox.next_queued(turn.chat)) and message.sender == turn.sender:
            try:
                opening = await self.opening(turn, await self.whole(turn, message))
                await self.admit(turn, opening, State.QUEUED, transcript, State.DONE)
            except PlainError as error:
                with self.core.database.transaction():
                    self.inbox.move(message, State.DONE)
                    self.core.outbox.tell(turn.chat, str(error))

    def _turn_back(self, turn: Turn, message: Message, verdict: Verdict) -> None:
        with self.core.database.transaction():
            self._record(turn, message, verdict)
            self.core.reasons.keep(turn.person, f"Screening said {verdict.action}: {inline(verdict.reason)}")
            if verdict.action == "hold":
                self.holding.hold(message, verdict.reason, self.release)
            else:
                self.core.outbox.send(turn.chat, BLOCKED.format(reason=inline(verdict.reason)))
                self.inbox.move(message, State.DONE)

    def _record(self, turn: Turn, message: Message, verdict: Verdict) -> None:
        facts = {"verdict": verdict.action, "by": verdict.by, "reason": verdict.reason, "turn": message.id}
        self.core.audit.record("verdict", turn.person.id, **facts)
        if verdict.marks:
            self.core.marks.add(conversation_of(turn), UNCLEARED)

    def _mark(self, turn: Turn, message: Message, uncleared: bool) -> list[str]:
        """Returns the marks of the message's text alone, whatever came with it."""
        sources = {
            UNCLEARED: uncleared,
            FORWARDED: message.foreign,
            "an attachment": message.attachments,
            "a quoted message": message.quote and message.quote_is_foreign,
            OF_A_GROUP: turn.person.room,
        }
        self.core.marks.take_in(turn, filter(sources.get, sources))
        if message.foreign:
            self.core.known.seen(turn.person.workspace, urls_in(message.text))
        else:
            self.core.known.typed(turn.person.workspace, message.text)
        return [FORWARDED] * message.foreign + [UNCLEARED] * uncleared
