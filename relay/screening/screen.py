"""One verdict for a message. The worst one wins, a block is final, and nobody waves their own warning through."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from relay.identity import Turn
from relay.outbox.outbox import Outbox
from relay.settings import Settings
from sidecar.errors import UnreachableError
from sidecar.tiers import Tier

from .fast_path import is_harmless
from .observer import Judgement, Observer
from .outage import Outage

RETRY_SECONDS = 1
UNCLEARED = "a message that screening did not clear"


@dataclass(frozen=True)
class Verdict:
    action: Literal["allow", "hold", "block"]
    by: str
    reason: str = ""
    marks: bool = False


def weigh(judgement: Judgement, by: str, admin: bool, needs_approval: bool) -> Verdict:
    if judgement.verdict == "block":
        return Verdict("block", by, judgement.reason)
    warned = judgement.verdict == "warn"
    if warned and not admin:
        return Verdict("hold", by, judgement.reason, marks=True)
    if needs_approval:
        return Verdict("hold", "setting", "RELAY_APPROVE_FULL_ACCESS is on.", marks=warned)
    return Verdict("allow", by, judgement.reason, marks=warned)


class Screen:
    def __init__(self, observer: Observer, outage: Outage, outbox: Outbox, settings: Settings) -> None:
        self._observer, self._outage, self._outbox, self._settings = observer, outage, outbox, settings

    async def judge(self, turn: Turn, text: str) -> Verdict:
        person, settings = turn.person, self._settings
        needs_approval = settings.approve_full_access and person.tier == Tier.FULL_ACCESS
        if settings.profile != "strict" or is_harmless(text):
            return weigh(Judgement(verdict="allow", reason=""), "fast path", person.admin, needs_approval)
        if judgement := await self._observe(turn, text):
            return weigh(judgement, "observer", person.admin, needs_approval)
        unscreened = Judgement(verdict="warn", reason=self._observer.problem)
        return weigh(unscreened, "observer outage", admin=True, needs_approval=needs_approval)

    async def _observe(self, turn: Turn, text: str) -> Judgement | None:
        """None if the observer failed and the message is the admin's, or the admin lets it through."""
        told = False
        while True:
            try:
                judgement = await self._observer.judge(text, turn.person)
            except UnreachableError as error:
                if turn.person.admin or self._outage.waived:
                    return None
                if self._observer.is_down and not told:
                    self._outbox.tell(turn.chat, f"Your message is waiting, and will run by itself. {error}")
                    self._outage.report(str(error))
                    told = True
                await asyncio.sleep(RETRY_SECONDS)
            else:
                self._outage.end()
                return judgement
