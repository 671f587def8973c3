"""Stores a batch of updates in one commit. A pasted secret, a code or a stranger's text never reaches the disk."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from relay.approvals.cards import NONCE_LENGTH
from relay.outbox.outbox import Outbox
from relay.outbox.pace import Bucket
from relay.people.codes import LENGTH, bare
from relay.people.door import Door
from relay.people.roster import Roster
from relay.redaction.redactor import Redactor
from relay.state.audit import HOST, Audit
from relay.state.database import Database
from sidecar.errors import RefusedError

from .message import Kind, Message, parse
from .store import Inbox

PRIVATE = "This bot is private. If its owner gave you a code, send /approve CODE. Your Telegram id is {sender}."
BANNED = "The admin has banned this account. They can lift that with /unban {sender}."
QUIET_SECONDS = 3600


class Intake:
    def __init__(
        self,
        database: Database,
        inbox: Inbox,
        roster: Roster,
        door: Door,
        outbox: Outbox,
        audit: Audit,
        redactor: Redactor,
        route: Callable[[int], None],
    ) -> None:
        self._database, self._inbox, self._roster, self._door = database, inbox, roster, door
        self._outbox, self._audit, self._redactor, self._route = outbox, audit, redactor, route
        self._told: dict[int, float] = {}
        self._for_strangers = Bucket(20, 0.2)  # a flood of them must not slow anyone's answers

    def store(self, updates: list[dict[str, Any]]) -> None:
        with self._database.transaction():
            for update in updates:
                if self._inbox.has_seen(update["update_id"]):
                    continue
                if not (message := parse(update)):
                    self._audit.record("update skipped", HOST, fields=" ".join(update))
                kept = message and self._admit(message)
                self._inbox.add(update["update_id"], kept)
                if kept:
                    self._route(kept.sender)

    def _admit(self, message: Message) -> Message | None:
        known = self._roster.find(message.sender)
        if _presents_code(message, bool(known)) and not self._roster.is_banned(message.sender):
            self._knock(message)
        elif not known:
            self._turn_away(message)
        elif message.kind != Kind.GROUP and self._redactor.holds_secret(message.text):
            return replace(message, kind=Kind.SECRET, text="")
        else:
            return message if message.kind in (Kind.TEXT, Kind.TAP) else replace(message, text="")
        return None

    def _knock(self, message: Message) -> None:
        name, typed = message.command()
        try:
            self._outbox.tell(message.chat, self._door.knock(message.sender, message.name, typed, name == "claim"))
        except RefusedError as error:
            if self._for_strangers.spend():
                self._outbox.tell(message.chat, str(error))
        if name == "claim":
            self._outbox.delete(message.chat, message=message.number)

    def _turn_away(self, message: Message) -> None:
        now = time.monotonic()
        self._told = {sender: at for sender, at in self._told.items() if now - at < QUIET_SECONDS}
        if message.kind == Kind.TAP:
            if self._for_strangers.spend():
                self._outbox.answer_tap(message.tap, "This is not yours to answer.")
        elif message.kind != Kind.GROUP and message.sender not in self._told and self._for_strangers.spend():
            self._told[message.sender] = now
            self._audit.record("stranger refused", message.sender)
            notice = BANNED if self._roster.is_banned(message.sender) else PRIVATE
            self._outbox.tell(message.chat, notice.format(sender=message.sender))


def _presents_code(message: Message, known: bool) -> bool:
    """`/approve` also answers a card, whose nonce is shorter than a code and may have a TOTP code after it."""
    name, typed = message.command()
    if not typed or name not in ("start", "claim", "approve"):
        return False
    return not (
        known and name == "approve" and (len(bare(typed)) != LENGTH or len(bare(typed.split()[0])) == NONCE_LENGTH)
    )
