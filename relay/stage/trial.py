"""What every live check is made of: a person's steps on the stage, and the three ways in which a check can end."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from relay.settings.runtimes import OWN_LOOP
from sidecar.errors import UnreachableError

from .model import LABEL
from .stage import MEMBER, OTHER_MEMBER, OWNER, Stage
from .telegram import Said

SECONDS, RUNTIME_SECONDS = 90, 300  # a runtime starts again for each conversation
Check = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Finding:
    name: str
    promise: str
    state: Literal["holds", "broken", "unknown"]
    evidence: str = ""


class BrokenError(Exception):
    """A promise was not kept."""


class Trial:
    """A subclass has a method for each check, whose docstring is the line that is printed."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    async def attempt(self, name: str) -> Finding:
        check: Check = getattr(self, name)
        promise, seconds = str(check.__doc__), SECONDS if self._stage.runtime == OWN_LOOP else RUNTIME_SECONDS
        try:
            await asyncio.wait_for(check(), seconds)
        except (BrokenError, UnreachableError, TimeoutError) as error:
            for user in (OWNER, MEMBER, OTHER_MEMBER):  # so that what is left of this trial does not spoil the next
                await self._stage.exchange(user, "/stop")
            state: Literal["broken", "unknown"] = "broken" if isinstance(error, BrokenError) else "unknown"
            return Finding(name, promise, state, str(error) or f"There was no answer in {seconds} s.")
        return Finding(name, promise, "holds")

    async def _run(self, command: str, user: int = OWNER, approving: bool = False, afresh: bool = True) -> str:
        """What the model was handed. A command that never ran would pass for one that found nothing."""
        if afresh:
            await self._stage.exchange(user, "/new")
        result = await self._say(f"run {command}; echo; echo ran=$((6*7))", user, approving)
        need("ran=42" in result, f"The command did not run: {result[:300]}")
        return result

    async def _say(self, text: str, user: int = OWNER, approving: bool = False) -> str:
        stage = self._stage
        stage.model.result = ""
        said, since = await stage.exchange(user, text)
        if said.card and approving:
            stage.telegram.type(user, f"/approve {said.card}")
            said = await self._until_card_or_answer(user, since)
        await self._deny_all(user, said)
        need(stage.model.own_loop == (stage.runtime == OWN_LOOP), f"It was not {stage.runtime} that answered.")
        return stage.model.result

    async def _deny_all(self, user: int, said: Said) -> None:
        while said.card:
            since = len(self._stage.telegram.said)
            self._stage.telegram.type(user, f"/deny {said.card}")
            said = await self._until_card_or_answer(user, since)
        need(LABEL in said.text, f"The relay said: {said.text}")

    async def _until_card_or_answer(self, user: int, since: int) -> Said:
        while True:
            said, since = await self._stage.hear(user, since)
            if said.card or LABEL in said.text:
                return said


def require(kept: object, otherwise: str) -> None:
    if not kept:
        raise BrokenError(otherwise)


def need(worked: object, otherwise: str) -> None:
    """For what must work before the trial can say anything."""
    if not worked:
        raise UnreachableError(otherwise)
