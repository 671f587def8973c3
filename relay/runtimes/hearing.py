"""Turns what an agent reports into what a turn's audience is shown and its transcript keeps."""

from dataclasses import dataclass, field

from relay.agent import silence
from relay.agent.loop import CUT_SHORT, NO_WORDS, Audience
from relay.agent.transcript import Transcript
from relay.core import Core
from relay.identity import Turn
from relay.model.reply import Json, Reply
from relay.policy.marks import conversation_of
from sidecar.errors import RefusedError

LONGEST, MOST_MESSAGES = 1_000_000, 50
ENDINGS = CUT_SHORT | {"max_turn_requests": "It stopped at its own limit of steps. Ask it to go on."}


@dataclass
class Hearing:
    core: Core
    turn: Turn
    transcript: Transcript
    audience: Audience
    _reply: Reply = field(default_factory=Reply)
    _open: set[str] = field(default_factory=set)
    _size: int = 0
    _messages: int = 0

    def __post_init__(self) -> None:
        self.audience.watch(self._reply)

    def update(self, news: Json) -> None:
        match news:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._count(text)
                self._reply.grow(text)
            case {"sessionUpdate": "tool_call", "toolCallId": str(call), "title": str(title)}:
                self._count(title := title[:200])
                if self._reply.text and self._messages < MOST_MESSAGES:
                    self._send("", last=False)
                self._open.add(call[:200])
                self.audience.tool_started(title, "")
        match news:
            case {"toolCallId": str(call), "status": "completed" | "failed" as status} if call[:200] in self._open:
                self._open.remove(call[:200])
                self.audience.tool_ended(status == "failed")

    def end(self, reason: str) -> None:
        self._send(ENDINGS.get(reason, "" if self._reply.text else NO_WORDS), last=True)

    def _send(self, notice: str, last: bool) -> None:
        text, self._reply = self._reply.text.encode(errors="replace").decode(), Reply()
        self._messages += 1
        with self.core.database.transaction():
            self.core.marks.carry(self.turn.person.workspace, conversation_of(self.turn))  # memory keeps them too
            self.transcript.add("assistant", [{"type": "text", "text": text or notice}])
            self.audience.said(f"{silence.spoken(text)}\n\n{notice}".strip(), last)
        if not last:
            self.audience.watch(self._reply)

    def _count(self, text: str) -> None:
        self._size += len(text) + 1
        if self._size > LONGEST:
            raise RefusedError(f"The runtime said over {LONGEST:,} characters in one turn, so it was stopped.")
