"""Applies the decision: asks whoever must be asked, records the result, and refuses by raising."""

from relay.approvals.cards import Cards, Outcome, Question
from relay.identity import Turn
from relay.outbox.quoting import inline
from relay.state.audit import Audit
from sidecar.errors import RefusedError

from .decide import Deed, Standing, decide
from .marks import Marks

MOST_OPEN_CARDS, LONGEST_TARGET = 3, 300
NOT_APPROVED = {
    Outcome.DENIED: "The user denied this. Do not try it another way.",
    Outcome.EXPIRED: "Nobody answered the approval card in time (RELAY_APPROVAL_MINUTES). Tell the user.",
}


class Permits:
    def __init__(self, marks: Marks, cards: Cards, audit: Audit) -> None:
        self._marks, self._cards, self._audit = marks, cards, audit

    async def obtain(self, deed: Deed, turn: Turn, holder: str) -> None:
        """`holder` is whose mark counts: the conversation's, or for a sandbox's request the workspace's."""
        decision = decide(deed, Standing(turn.person.tier, self._marks.first(holder)))
        if decision.verdict == "allow":
            return
        facts = {"action": deed.action, "target": deed.target, "turn": turn.id}
        self._audit.record("policy", turn.person.id, verdict=decision.verdict, reason=decision.reason, **facts)
        if decision.verdict == "deny":
            raise RefusedError(decision.reason)
        if not (outcome := await self._ask(deed, turn, decision.reason)).approved:
            raise RefusedError(NOT_APPROVED[outcome])

    async def _ask(self, deed: Deed, turn: Turn, reason: str) -> Outcome:
        if turn.open_cards >= MOST_OPEN_CARDS:
            raise RefusedError(f"{MOST_OPEN_CARDS} approval cards are open already. Wait for their answers.")
        text = f"**Allow this?** {deed.action} {inline(deed.target, LONGEST_TARGET)}\n{reason}"
        detail = f"{deed.target}\n\n{deed.detail}".strip() if len(deed.target) > LONGEST_TARGET else deed.detail
        turn.open_cards += 1
        try:
            return await self._cards.ask(Question(turn.person.id, turn.chat, text, detail, vars(deed)))
        finally:
            turn.open_cards -= 1
