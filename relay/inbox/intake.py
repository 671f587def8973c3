"""Stores a batch of updates in one commit.

A pasted secret, a code, a stranger's text and a group's talk among itself never reach the disk.
"""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from relay.approvals.cards import NONCE_LENGTH
from relay.core import Core
from relay.outbox.pace import Bucket
from relay.people.codes import LENGTH, bare
from relay.people.door import Door
from relay.state.audit import HOST
from sidecar.errors import RefusedError

from .message import Kind, Message
from .parsing import parse
from .store import Inbox

PRIVATE = "This bot is private. If its owner gave you a code, send /approve CODE. Your Telegram id is {sender}."
BANNED = "The admin has banned this account. They can lift that with /unban {sender}."
CLOSED = "The admin has closed this chat for now. They can open it with /policy."
QUIET_SECONDS = 3600
OF_ACCOUNTS = 2**62  # beyond any update's id


@dataclass
class Intake:
    core: Core
    inbox: Inbox
    door: Door
    route: Callable[[int], None]
    group_moved: Callable[[int, int], None]

    def __post_init__(self) -> None:
        self._told: dict[tuple[int, int], float] = {}
        self._albums: deque[str] = deque(maxlen=20)  # only an album's first picture carries the mention
        self._for_strangers = Bucket(20, 0.2)  # a flood of them must not slow anyone's answers

    def store(self, updates: list[dict[str, Any]]) -> None:
        with self.core.database.transaction():
            for update in updates:
                if self.inbox.has_seen(update["update_id"]):
                    continue
                if not (message := parse(self.core.moves.incoming(update), self.core.bot)):
                    self.core.audit.record("update skipped", HOST, fields=" ".join(update))
                kept = message and self._admit(message)
                self.inbox.add(update["update_id"], kept)
                if kept:
                    self.route(kept.sender)

    def wanted_of_account(self, message: Message) -> Message | None:
        """For someone who is allowed. An account's chat has no door, and turns nobody away aloud."""
        return self._without_secrets(message) if self._is_for_us(message) else None

    def store_of_account(self, unique: int, message: Message) -> None:
        if not self.inbox.has_seen(OF_ACCOUNTS + unique):
            self.inbox.add(OF_ACCOUNTS + unique, message)
            self.route(message.sender)

    def _admit(self, message: Message) -> Message | None:
        if message.kind == Kind.MOVED:
            self.group_moved(message.chat.id, message.number)
        elif message.kind == Kind.INLINE:  # it is typed elsewhere, so a refusal has no place to go
            known = self.core.access.person(message.sender, message.chat)
            return message if known and not self.core.redactor.holds_secret(message.text) else None
        elif self._is_for_us(message):
            known = self.core.access.person(message.sender, message.chat, message.is_commanding)
            if _presents_code(message, bool(known)) and not self.core.roster.is_banned(message.sender):
                self._knock(message)
            elif known:
                return self._without_secrets(message)
            else:
                self._turn_away(message)
        return None

    def _is_for_us(self, message: Message) -> bool:
        if message.addressed and message.album:
            self._albums.append(message.album)
        if message.addressed or message.album in self._albums:
            return True
        return self.core.switches.of(message.chat.id)["mention"] == "off" and not message.command()[0]

    def _without_secrets(self, message: Message) -> Message:
        if self.core.redactor.holds_secret(message.text):
            return replace(message, kind=Kind.SECRET, text="", quote="")
        return replace(message, quote=self.core.redactor.redact(message.quote)) if message.quote else message

    def _knock(self, message: Message) -> None:
        name, typed = message.command()
        try:
            account = self.core.moves.real(message.sender)
            welcome = self.door.knock(message.sender, message.name, typed, name == "claim")
            self.core.outbox.tell(message.chat._replace(id=self.core.moves.ours(account)), welcome)  # it may have moved
        except RefusedError as error:
            if self._for_strangers.spend():
                self.core.outbox.tell(message.chat, str(error))
        if name == "claim":
            self.core.outbox.delete(message.chat, message=message.number)

    def _turn_away(self, message: Message) -> None:
        """In a group, only someone whom we know is told why."""
        now, roster, who = time.monotonic(), self.core.roster, (message.chat.id, message.sender)
        self._told = {each: at for each, at in self._told.items() if now - at < QUIET_SECONDS}
        member = roster.find(message.sender)
        worth_telling = not message.chat.is_guest and (not message.chat.is_group or (member and message.addressed))
        if message.kind == Kind.TAP:
            if self._for_strangers.spend():
                self.core.outbox.answer_tap(message.query, "This is not yours to answer.")
        elif worth_telling and who not in self._told and self._for_strangers.spend():
            self._told[who] = now
            self.core.audit.record("stranger refused", message.sender)
            notice = CLOSED if member else BANNED if roster.is_banned(message.sender) else PRIVATE
            self.core.outbox.tell(message.chat, notice.format(sender=message.sender))


def _presents_code(message: Message, known: bool) -> bool:
    """`/approve` also answers a card, whose nonce is shorter than a code and may have a TOTP code after it."""
    name, typed = message.command()
    if not typed or name not in ("start", "claim", "approve") or message.chat.is_group:
        return False
    answers_a_card = len(bare(typed)) != LENGTH or len(bare(typed.split()[0])) == NONCE_LENGTH
    return not (known and name == "approve" and answers_a_card)
