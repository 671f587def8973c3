"""Applies the decision: asks whoever must be asked, records the result, and refuses by raising."""

from dataclasses import dataclass
from typing import NoReturn

from relay.approvals.cards import Cards, Kind, Outcome, Question
from relay.identity import PERSONA, Chat, Person, Turn
from relay.outbox.outbox import Outbox
from relay.outbox.quoting import inline
from relay.people.roster import Roster
from relay.people.second_factor import SecondFactor
from relay.redaction.censor import Censor
from relay.redaction.personal import PersonalData
from relay.state.audit import Audit
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .decide import Decision, Deed, Effect, Standing, decide
from .grants import Grants
from .marks import Marks
from .reasons import Reasons

MOST_DENIALS, LONGEST_TARGET, OVERNIGHT_MINUTES = 3, 300, 16 * 60
CARD_KINDS: dict[str, Kind] = {"ask": "grantable", "ask once": "plain", "ask with a code": "grave"}
NO_CARDS = "That needs an approval, and the persona can ask for none. No setting changes that (docs/social.md)."
NOT_APPROVED = {
    Outcome.DENIED: "The user denied this. Do not try it another way.",
    Outcome.EXPIRED: "Nobody answered the approval card in time (RELAY_APPROVAL_MINUTES). Tell the user.",
}


@dataclass
class Permits:
    marks: Marks
    grants: Grants
    reasons: Reasons
    cards: Cards
    roster: Roster
    second_factor: SecondFactor
    personal: PersonalData
    censor: Censor
    outbox: Outbox
    audit: Audit

    async def obtain(self, deed: Deed, turn: Turn, holder: str) -> None:
        """`holder` is whose mark counts: the conversation's, or for a sandbox's request the workspace's."""
        if (await self._decide(deed, turn, holder)).verdict != "allow":
            await self._ask(deed, turn, holder)
        if deed.effect not in (Effect.INSIDE, Effect.READ) and not deed.only_fetches:
            self.reasons.note_outside(turn, f"{deed.action} {deed.target}")

    async def _ask(self, deed: Deed, turn: Turn, holder: str) -> None:
        if turn.person == PERSONA:  # strangers steer it, so they would be wording the admin's cards
            self.refuse(deed.target, turn, NO_CARDS)
        async with turn.asking:  # one card at a time: a grant from the first may cover those behind it
            if (decision := await self._decide(deed, turn, holder)).verdict == "allow":
                return
            if turn.denials >= MOST_DENIALS:
                self.refuse(deed.target, turn, f"{MOST_DENIALS} cards went unapproved. A new message may ask again.")
            self._record(deed.target, turn, decision)
            turn.denials += 1  # counted first, so that a request which hangs up counts too
            outcome = await self.cards.ask(await self._question(deed, turn, decision))
            if not outcome.approved:
                raise RefusedError(NOT_APPROVED[outcome])
            turn.denials -= 1
            if outcome != Outcome.ONCE:
                self.grants.add(deed, turn, for_good=outcome == Outcome.ALWAYS)

    def refuse(self, target: str, turn: Turn, reason: str) -> NoReturn:
        self._record(target, turn, Decision("deny", reason))
        raise RefusedError(reason)

    async def _decide(self, deed: Deed, turn: Turn, holder: str) -> Decision:
        standing = Standing(turn.person.tier)
        if deed.effect not in (Effect.INSIDE, Effect.READ):
            approver = self._approver(deed, turn)
            try:
                if deed.sealer:
                    await self.second_factor.may_seal(approver, deed.sealer)
            except RefusedError as error:
                self.refuse(deed.target, turn, str(error))
            enrolled = deed.effect == Effect.GRAVE and (await self.second_factor.state(approver))["enrolled"]
            standing = Standing(turn.person.tier, self.marks.first(holder), self.grants.cover(deed, turn), enrolled)
        if (decision := decide(deed, standing)).verdict == "deny":
            self.refuse(deed.target, turn, decision.reason)
        return decision

    def _approver(self, deed: Deed, turn: Turn) -> Person:
        if (deed.theirs and not turn.chat.is_account) or turn.person.admin:
            return turn.person
        if not (admin := self.roster.admin()):
            self.refuse(deed.target, turn, "It needs an admin's approval, and this bot has none: `relayctl claim`.")
        return Person(admin, Tier.FULL_ACCESS, admin=True)

    async def _question(self, deed: Deed, turn: Turn, decision: Decision) -> Question:
        approver, chat = self._approver(deed, turn), Chat(turn.chat.id) if turn.chat.is_guest else turn.chat
        lines = [f"**Allow this?** {deed.action} {inline(deed.target, LONGEST_TARGET)}", decision.reason]
        lines += [f"Job {turn.job} is waiting for this (/background)."] * bool(turn.job)
        lines += ["It comes from a chat of your account's, in user mode."] * turn.chat.is_account
        if approver != turn.person:
            chat = Chat(approver.id)
            lines.append(f"It is for {inline(self.roster.name(turn.person.id) or '?')} ({turn.person.id}).")
            self.outbox.tell(turn.chat, "I am waiting for the admin to approve a step.")
        if await self.censor.text(whole := f"{deed.target}\n{deed.detail}") != whole:
            to = f" to {inline(deed.place)}" if deed.path else ""  # apart, where no redaction can cover it
            lines.append(f"⚠️ Part of it looks like a secret. That is hidden here, but would be sent{to}.")
        if deed.effect not in (Effect.INSIDE, Effect.KEEP):
            lines.append(await self.personal.warning(whole))
        if decision.verdict == "ask":
            lines.append(
                f"A lasting approval covers {deed.action} {inline(deed.place + deed.path + '*' * bool(deed.path))}."
            )
        detail = f"{deed.target}\n\n{deed.detail}".strip() if len(deed.target) > LONGEST_TARGET else deed.detail
        text, kind = "\n".join(filter(None, lines)), CARD_KINDS[decision.verdict]
        minutes, sealed = OVERNIGHT_MINUTES * bool(turn.job), (deed.digest, deed.target) if deed.sealer else None
        return Question(approver.id, chat, text, detail, vars(deed), kind, minutes=minutes, sealed=sealed)

    def _record(self, target: str, turn: Turn, decision: Decision) -> None:
        did = "refused" if decision.verdict == "deny" else "asked about"
        self.reasons.keep(turn.person, f"I {did} {inline(target)}\n{decision.reason}")
        self.audit.record("policy", turn.person.id, target=target, turn=turn.id, **vars(decision))
