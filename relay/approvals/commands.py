"""Answering a card by typing."""

from relay.commands import Command, Request
from relay.people.second_factor import SecondFactor, looks_like_code
from sidecar.errors import RefusedError

from .cards import Cards, Outcome

HOW_LONG = {"": Outcome.ONCE, "once": Outcome.ONCE, "conversation": Outcome.CONVERSATION, "always": Outcome.ALWAYS}


def commands(cards: Cards, second_factor: SecondFactor) -> list[Command]:
    def nonce(request: Request, verb: str) -> str:
        if not request.words:  # never "the latest one": another card may have come while they typed
            waiting = ", ".join(f"`/{verb} {nonce}`" for nonce in cards.pending(request.person))
            raise RefusedError(f"Name the card: {waiting}" if waiting else "No card is waiting for you.")
        return request.words[0]

    async def approve(request: Request) -> str:
        card, rest = nonce(request, "approve"), "".join(request.words[1:]).lower()
        if looks_like_code(rest):
            # First, since a mistyped nonce must not use the code up.
            question, code, seal = (
                cards.asking.get(cards.open_card(request.person, card).nonce),
                rest.replace("-", ""),
                "",
            )
            if question and question.sealed:
                seal = await second_factor.seal(request.person, code, question.sealed[0])
            else:
                await second_factor.check(request.person, code)
            return cards.answer(request.person, card, Outcome.ONCE, with_code=True, seal=seal)
        if rest not in HOW_LONG:
            raise RefusedError("After the card's nonce, write nothing, `conversation`, `always`, or six digits.")
        return cards.answer(request.person, card, HOW_LONG[rest])

    def deny(request: Request) -> str:
        return cards.answer(request.person, nonce(request, "deny"), Outcome.DENIED)

    return [
        Command("/approve CODE [conversation|always]", "Approve a card.", approve, "security", in_groups=True),
        Command("/deny CODE", "Deny a card.", deny, "security", in_groups=True),
    ]
