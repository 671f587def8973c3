"""Pictures and speech that a service makes, sent to the chat."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from relay.identity import Turn
from relay.model.models import Models
from relay.outbox.outbox import Outbox
from relay.policy.decide import Effect
from relay.speech.speech import Speech
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .table import Action, Outcome, Parameters

# The services do not say what a call cost. These count against the caps, and err on the high side.
DOLLARS_A_PICTURE, DOLLARS_A_CHARACTER = 0.2, 0.00003


class Words(Parameters):
    text: str = Field(min_length=1, max_length=4000)


@dataclass
class Create:
    speech: Speech
    models: Models
    outbox: Outbox

    def actions(self) -> list[Action[Any]]:
        anyone: dict[str, Any] = {
            "effect": Effect.READ,
            "tier": Tier.READ_ONLY,
            "marks": False,
            "precheck": _takes_files,
        }
        return [
            Action("draw", "Generate an image, a picture, from a description.", Words, handler=self._draw, **anyone),
            Action("speak", "Say a text aloud, as a voice message.", Words, handler=self._speak, **anyone),
        ]

    async def _draw(self, turn: Turn, given: Words) -> Outcome:
        with self.models.paying(turn, "picture", DOLLARS_A_PICTURE):
            picture = await self.speech.draw(turn, given.text)
        await self.outbox.send_file(turn.chat, "picture.png", picture, "photo")
        return Outcome("Sent.")

    async def _speak(self, turn: Turn, given: Words) -> Outcome:
        with self.models.paying(turn, "speech", DOLLARS_A_CHARACTER * len(given.text)):
            voice = await self.speech.speak(turn, await self.outbox.censor.text(given.text))
        await self.outbox.send_file(turn.chat, "voice.ogg", voice, "voice")
        return Outcome("Sent.")


async def _takes_files(turn: Turn, _: Words) -> None:
    if turn.chat.is_guest:
        raise RefusedError("A guest chat takes no files.")
