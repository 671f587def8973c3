"""Answering a card by typing."""

from relay.commands import Command, Request
from sidecar.errors import RefusedError

from .cards import Cards, Outcome


def commands(cards: Cards) -> list[Command]:
    def answer(request: Request, verb: str, outcome: Outcome) -> str:
        if not request.words:  # never "the latest one": another card may have come while they typed
            waiting = ", ".join(f"`/{verb} {nonce}`" for nonce in cards.pending(request.person))
            raise RefusedError(f"Name the card: {waiting}" if waiting else "No card is waiting for you.")
        return cards.answer(request.person, request.words[0], outcome)

    return [
        Command("/approve CODE", "Approve a card.", lambda r: answer(r, "approve", Outcome.ONCE), "security"),
        Command("/deny CODE", "Deny a card.", lambda r: answer(r, "deny", Outcome.DENIED), "security"),
    ]
