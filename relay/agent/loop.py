"""Ask the model, run its calls, and repeat. Each step is committed before the next, so a crash resumes here."""

import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from relay.actions.calls import Calls
from relay.actions.toolbox import unwrapped
from relay.core import Core
from relay.identity import Turn
from relay.model.failures import BadRequestError, TooLongError
from relay.model.reply import Block, Reply
from sidecar.errors import RefusedError

from . import shortening, silence
from .briefing import Briefing
from .transcript import History, Transcript

CUT_SHORT = {
    "max_tokens": "The reply stopped at its length limit (`RELAY_MAX_REPLY_TOKENS`). Ask me to go on.",
    "model_context_window_exceeded": "This conversation is too long for the model. Send /new to start another.",
    "refusal": "The model declined to go on. Put it another way, or send /new.",
}
NO_WORDS = "The model finished without a word."


class Audience(Protocol):
    """Whoever a turn works for: a chat that waits, or a job's record. The loop knows no more of them than this."""

    def watch(self, reply: Reply) -> None: ...

    def tool_started(self, name: str, target: str) -> None: ...

    def tool_ended(self, failed: bool) -> None: ...

    def said(self, words: str, last: bool) -> None:
        """Called inside the transaction that stores the words, so each is heard exactly once."""


Engine = Callable[[Turn, Transcript, Audience], Awaitable[None]]


@dataclass
class Loop:
    core: Core
    briefing: Briefing
    calls: Calls
    outside: Callable[[Turn], Engine | None] = lambda turn: None  # a runtime that takes the turn in our place

    async def think(self, turn: Turn, messages: History, audience: Audience) -> Reply:
        system, tools = await self.briefing.system(turn), self.calls.toolbox.in_prompt(turn)
        return await self.core.models.reply(turn, system, tools, messages, audience.watch)

    async def _next_reply(
        self, turn: Turn, transcript: Transcript, audience: Audience, early: Awaitable[Reply] | None
    ) -> Reply:
        try:
            return await (early or self.think(turn, transcript.messages, audience))
        except TooLongError:
            await shortening.shorten(self.core.models, turn, transcript, refused=True)
        except BadRequestError:  # a picture that the model will not take would fail every later request too
            if not any(block["type"] == "image" for entry in transcript.entries for block in entry.content):
                raise
            transcript.hide_results(transcript.entries[-1].id)
        return await self.think(turn, transcript.messages, audience)

    async def shorten(self, turn: Turn, transcript: Transcript) -> None:
        await shortening.shorten(self.core.models, turn, transcript)

    async def run(
        self,
        turn: Turn,
        transcript: Transcript,
        audience: Audience,
        early: Awaitable[Reply] | None = None,
        steer: Callable[[Turn, Transcript], Awaitable[None]] | None = None,
    ) -> None:
        """`early` is a first reply that is under way. `steer` may add to the transcript between steps."""
        if engine := self.outside(turn):
            await engine(turn, transcript, audience)
            return
        for step in itertools.count():
            reply = await self._next_reply(turn, transcript, audience, None if step else early)
            with self.core.database.transaction():
                audience.said(self._keep(reply, transcript), last=not reply.calls)
            if not reply.calls:
                return
            if step == turn.switches.get("steps", self.core.settings.max_steps):
                raise RefusedError(f"I stopped after {step} steps (`RELAY_MAX_STEPS`, or /loop). Ask me to go on.")
            for call in reply.calls:
                await self._call(turn, call, transcript, audience)
            if steer:
                await steer(turn, transcript)
            await self.shorten(turn, transcript)

    def _keep(self, reply: Reply, transcript: Transcript) -> str:
        if reply.stop_reason in CUT_SHORT:
            reply.blocks = [block for block in reply.blocks if block not in reply.calls]
        if reply.text or reply.calls:
            transcript.add("assistant", reply.blocks)
        notice = CUT_SHORT.get(reply.stop_reason, "" if reply.text or reply.calls else NO_WORDS)
        return f"{silence.spoken(reply.text)}\n\n{notice}".strip()

    async def _call(self, turn: Turn, call: Block, transcript: Transcript, audience: Audience) -> None:
        name, arguments = unwrapped(call["name"], call["input"])
        audience.tool_started(name, self.calls.target(name, arguments))
        outcome = await self.calls.call(turn, name, arguments, transcript.repeats_unknown(call))
        transcript.add_result(call, outcome.text, outcome.failed)
        audience.tool_ended(outcome.failed)
