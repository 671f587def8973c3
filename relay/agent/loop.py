"""Ask the model, run its calls, and repeat. Each step is committed before the next, so a crash resumes here."""

import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from relay.actions.calls import Calls
from relay.actions.toolbox import unwrapped
from relay.gate.services import Services
from relay.identity import Turn
from relay.model.failures import BadRequestError, TooLongError
from relay.model.models import Models
from relay.model.reply import Block, Reply
from relay.outbox.outbox import Outbox
from relay.sandbox.pool import Sandboxes
from relay.settings import Settings
from relay.state.database import Database
from relay.state.switches import Switches
from sidecar.errors import RefusedError

from . import prompt, shortening
from .progress import Progress
from .reception import Reception
from .transcript import History, Transcript

CUT_SHORT = {
    "max_tokens": "The reply stopped at its length limit (`RELAY_MAX_REPLY_TOKENS`). Ask me to go on.",
    "model_context_window_exceeded": "This conversation is too long for the model. Send /new to start another.",
    "refusal": "The model declined to go on. Put it another way, or send /new.",
}
NO_WORDS = "The model finished without a word."


@dataclass
class Loop:
    database: Database
    models: Models
    calls: Calls
    reception: Reception
    services: Services
    sandboxes: Sandboxes
    outbox: Outbox
    switches: Switches
    settings: Settings

    async def think(self, turn: Turn, messages: History, progress: Progress) -> Reply:
        system = prompt.system(turn.person, await self.services.current(), await self.sandboxes.folders(turn.person))
        return await self.models.reply(turn, system, self.calls.toolbox.in_prompt(turn), messages, progress.watch)

    async def next_reply(
        self, turn: Turn, transcript: Transcript, progress: Progress, early: Awaitable[Reply] | None = None
    ) -> Reply:
        try:
            return await (early or self.think(turn, transcript.messages, progress))
        except TooLongError:
            await shortening.shorten(self.models, turn, transcript, refused=True)
        except BadRequestError:  # a picture that the model will not take would fail every later request too
            if not any(block["type"] == "image" for entry in transcript.entries for block in entry.content):
                raise
            transcript.hide_results(transcript.entries[-1].id)
        return await self.think(turn, transcript.messages, progress)

    async def shorten(self, turn: Turn, transcript: Transcript) -> None:
        await shortening.shorten(self.models, turn, transcript)

    async def run(
        self, turn: Turn, transcript: Transcript, progress: Progress, reply: Reply, finish: Callable[[], None]
    ) -> None:
        """`finish` is called inside the transaction that stores the answer, so there is exactly one."""
        for step in itertools.count():
            with self.database.transaction():
                self._keep(turn, reply, transcript)
                progress.reply_sent()
                if not reply.calls:
                    return finish()
            if step == turn.switches.get("steps", self.settings.max_steps):
                raise RefusedError(f"I stopped after {step} steps (`RELAY_MAX_STEPS`, or /loop). Ask me to go on.")
            for call in reply.calls:
                await self._call(turn, call, transcript, progress)
            if self.switches.of(turn.chat.id)["work"] == "running":
                await self.reception.steer(turn, transcript)
            await self.shorten(turn, transcript)
            reply = await self.next_reply(turn, transcript, progress)
        return None

    def _keep(self, turn: Turn, reply: Reply, transcript: Transcript) -> None:
        if reply.stop_reason in CUT_SHORT:
            reply.blocks = [block for block in reply.blocks if block not in reply.calls]
        if reply.text or reply.calls:
            transcript.add("assistant", reply.blocks)
        notice = CUT_SHORT.get(reply.stop_reason, "" if reply.text or reply.calls else NO_WORDS)
        if words := f"{reply.text}\n\n{notice}".strip():
            self.outbox.send(turn.chat, words)

    async def _call(self, turn: Turn, call: Block, transcript: Transcript, progress: Progress) -> None:
        name, arguments = unwrapped(call["name"], call["input"])
        progress.tool_started(name, self.calls.target(name, arguments))
        outcome = await self.calls.call(turn, name, arguments, transcript.repeats_unknown(call))
        transcript.add_result(call, outcome.text, outcome.failed)
        progress.tool_ended(outcome.failed)
