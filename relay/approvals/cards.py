"""A card asks one person about one exact request, once.

Its nonce is stored with the request's digest, its approver and its expiry. The buttons, `/approve` and
`/deny` all end in `answer`, and the card is then edited to show how it ended.
"""

import asyncio
import contextlib
import hashlib
import json
import time
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal

import sqlalchemy as sql

from relay.identity import Chat, Person
from relay.outbox.outbox import Outbox
from relay.outbox.quoting import block, visible
from relay.people.codes import bare, random_word
from relay.state.audit import HOST, Audit
from relay.state.database import PER_BOT, Database, metadata
from sidecar.errors import RefusedError

from .seals import Seals

NONCE_LENGTH, LONGEST_INLINE_DETAIL, KEEP_SECONDS = 6, 1500, 7 * 86_400


class Outcome(StrEnum):
    ONCE = "once"
    CONVERSATION = "conversation"
    ALWAYS = "always"
    DENIED = "denied"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"

    @property
    def approved(self) -> bool:
        return self in (Outcome.ONCE, Outcome.CONVERSATION, Outcome.ALWAYS)


Kind = Literal["plain", "grantable", "grave"]
BUTTONS: dict[Kind, list[dict[Outcome, str]]] = {
    "plain": [{Outcome.ONCE: "Approve", Outcome.DENIED: "Deny"}],
    "grantable": [
        {Outcome.ONCE: "Approve once", Outcome.DENIED: "Deny"},
        {Outcome.CONVERSATION: "This conversation", Outcome.ALWAYS: "Always"},
    ],
    "grave": [{Outcome.DENIED: "Deny"}],
}
ENDINGS = {
    Outcome.ONCE: "✅ Approved.",
    Outcome.CONVERSATION: "✅ Approved for this conversation.",
    Outcome.ALWAYS: "✅ Approved for good. /grants takes it back.",
    Outcome.DENIED: "❌ Denied.",
    Outcome.EXPIRED: "⌛ This card has expired. Nothing ran.",
    Outcome.WITHDRAWN: "This card was withdrawn, as its request is gone. Nothing ran.",
}

cards = sql.Table(
    "cards",
    metadata,
    sql.Column("nonce", sql.Text, primary_key=True),
    sql.Column("digest", sql.Text, nullable=False),
    sql.Column("approver", sql.BigInteger, nullable=False),
    sql.Column("chat", sql.BigInteger, nullable=False),
    sql.Column("topic", sql.BigInteger, nullable=False),
    sql.Column("text", sql.Text, nullable=False),
    sql.Column("kind", sql.Text, nullable=False),
    sql.Column("lasting", sql.Boolean, nullable=False),
    sql.Column("expires_at", sql.Float, nullable=False),
    sql.Column("outcome", sql.Text),
    info=PER_BOT,
)


@dataclass(frozen=True)
class Question:
    approver: int
    chat: Chat
    text: str  # Markdown
    detail: str  # shown exactly as it is
    request: Any  # all that the answer covers, as JSON
    kind: Kind = "plain"
    lasting: bool = False  # the request is stored too: after a restart it is asked again, and finds this card
    minutes: float = 0  # if it is to stand longer than the setting says
    sealed: tuple[str, str] | None = None  # the digest that its code must seal, and what to call that afterwards

    @property
    def digest(self) -> str:
        return _digest(self.request)


class Cards:
    def __init__(self, database: Database, outbox: Outbox, audit: Audit, minutes: float) -> None:
        self._database, self._outbox, self._audit, self._minutes = database, outbox, audit, minutes
        self._ended: dict[str, asyncio.Event] = {}
        self.seals, self.asking = Seals(database), dict[str, Question]()

    def resume(self) -> None:
        self._database.run(cards.delete().where(cards.c.expires_at < time.time() - KEEP_SECONDS))
        for card in self._where(cards.c.outcome.is_(None), ~cards.c.lasting):
            self._end(card, Outcome.WITHDRAWN)

    async def ask(self, question: Question) -> Outcome:
        earlier = self._where(cards.c.lasting, cards.c.digest == question.digest) if question.lasting else []
        nonce = earlier[0].nonce if earlier else self._post(question)
        ended = self._ended[nonce] = asyncio.Event()
        self.asking[nonce] = question
        ending: Outcome | None = None if question.lasting else Outcome.WITHDRAWN
        try:
            if not (card := self._card(nonce)).outcome:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(ended.wait(), card.expires_at - time.time())
            ending = Outcome.EXPIRED
        finally:
            del self._ended[nonce], self.asking[nonce]
            if ending and not (card := self._card(nonce)).outcome:
                self._end(card, ending)
        return Outcome(self._card(nonce).outcome)

    def withdraw(self, request: Any) -> None:
        for card in self._where(cards.c.outcome.is_(None), cards.c.digest == _digest(request)):
            self._end(card, Outcome.WITHDRAWN)

    def pending(self, person: Person) -> list[str]:
        return [card.nonce for card in self._where(cards.c.outcome.is_(None), cards.c.approver == person.id)]

    def tap(self, person: Person, data: str) -> str:
        nonce, _, choice = data.partition(":")
        if choice not in list(Outcome):
            raise RefusedError("That button is not one of ours.")
        return self.answer(person, nonce, Outcome(choice))

    def open_card(self, person: Person, nonce: str) -> Any:
        card = self._card(bare(nonce))
        if not card or card.approver != person.id:
            raise RefusedError("This is not yours to answer, or it is too old.")
        if card.outcome:
            raise RefusedError(f"Too late. {ENDINGS[Outcome(card.outcome)]}")
        return card

    def answer(self, person: Person, nonce: str, outcome: Outcome, with_code: bool = False, seal: str = "") -> str:
        card = self.open_card(person, nonce)
        if not (any(outcome in row for row in BUTTONS[card.kind]) or (with_code and outcome == Outcome.ONCE)):
            raise RefusedError(f"This can be approved only once: {_how_to_approve(card.nonce, card.kind)}")
        outcome = outcome if time.time() < card.expires_at else Outcome.EXPIRED
        with self._database.transaction():
            if outcome.approved and (question := self.asking.get(card.nonce)) and question.sealed:
                self.seals.keep(question.sealed[0], seal, person.id, question.sealed[1])
            self._end(card, outcome, person.id)
        return ENDINGS[outcome]

    def _post(self, question: Question) -> str:
        while self._card(nonce := random_word(NONCE_LENGTH)):
            pass
        if question.chat.is_account:  # where the agent could read it
            question = replace(question, chat=Chat(question.approver))
        text, (chat, topic) = question.text, question.chat
        with self._database.transaction():
            if len(visible(question.detail)) > LONGEST_INLINE_DETAIL:
                self._outbox.send(question.chat, f"For card {nonce}:\n{block(question.detail)}")
                text += "\n\nThe details stand above."
            elif question.detail:
                text += f"\n{block(question.detail)}"
            row = {
                "nonce": nonce,
                "digest": question.digest,
                "approver": question.approver,
                "text": text,
                "kind": question.kind,
            }
            expires_at = time.time() + 60 * (minutes := max(self._minutes, question.minutes))
            self._database.add(cards, **row, chat=chat, topic=topic, lasting=question.lasting, expires_at=expires_at)
            buttons = [
                [(label, f"{nonce}:{choice}") for choice, label in row.items()] for row in BUTTONS[question.kind]
            ]
            within = f"{minutes:g} min" if minutes < 120 else f"{minutes / 60:g} hours"
            footer = f"{_how_to_approve(nonce, question.kind)} or `/deny {nonce}`, within {within}."
            self._outbox.send(question.chat, f"{text}\n\n{footer}", f"card:{nonce}", buttons)
            self._audit.record("card", question.approver, nonce=nonce, digest=question.digest)
        return nonce

    def _end(self, card: Any, outcome: Outcome, by: int = HOST) -> None:
        with self._database.transaction():
            self._database.run(cards.update().where(cards.c.nonce == card.nonce).values(outcome=outcome, text=""))
            self._outbox.send(Chat(card.chat, card.topic), f"{card.text}\n\n{ENDINGS[outcome]}", f"card:{card.nonce}")
            self._audit.record("approval", by, nonce=card.nonce, outcome=outcome, digest=card.digest)
        if ended := self._ended.get(card.nonce):
            ended.set()

    def _card(self, nonce: str) -> Any:
        return next(iter(self._where(cards.c.nonce == nonce)), None)

    def _where(self, *conditions: sql.ColumnElement[bool]) -> list[Any]:
        return list(self._database.run(cards.select().where(*conditions)))


def _how_to_approve(nonce: str, kind: Kind) -> str:
    return f"`/approve {nonce}`" + " followed by the six digits," * (kind == "grave")


def _digest(request: Any) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
