"""Auto-replies and forwards. None fires on what an account of ours or a bot wrote, so they cannot feed each other.

Somebody else's auto-responder looks like a person. The cool-down and the caps leave one of its messages unanswered,
which ends the exchange.
"""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import re2
import sqlalchemy as sql

from relay.state.audit import HOST
from relay.workers import Workers
from sidecar.errors import PlainError

from .tables import firings, rules

if TYPE_CHECKING:
    from .desk import Desk

REPLY, FORWARD = "send_message", "forward_messages"
MOST_IN_A_CHAT, MOST_IN_ALL = {REPLY: 10, FORWARD: 100}, 500  # a day, for each account
STALE_SECONDS, DAY = 600, 86_400


@dataclass(frozen=True)
class Rule:
    """A chat or a sender is an id or a @username, in lower case. What is empty matches all."""

    reply: str = ""
    forward_to: str = ""
    account: str = ""
    chat: str = ""
    sender: str = ""
    where: str = "all"  # or private, or groups
    pattern: str = ""
    cooldown: int = 0

    def matches(self, event: dict[str, Any]) -> bool:
        message, traits = event["message"], event["traits"]
        return (
            self.account in ("", event["account"])
            and self.chat in ("", *_names(event["chat_id"], traits["chat_username"]))
            and self.sender in ("", *_names(message.get("sender_id"), traits["sender_username"]))
            and self.where in ("all", "private" if event["chat_id"] > 0 else "groups")
            and bool(re2.search(self.pattern.encode(), message.get("text", "").encode(errors="replace")))
        )


def _names(number: int | None, username: str | None) -> list[str]:
    return [str(number), f"@{username or ''}".lower()]


class Rules:
    def __init__(self, desk: "Desk") -> None:
        self._desk, self._database = desk, desk.core.database
        self._workers = Workers(desk.core.tasks, self._step)

    def wanted(self) -> list[list[Any]]:
        return [[rule.account, "message_new"] for rule in self._all().values()]

    def tick(self) -> None:
        self._database.run(firings.delete().where(firings.c.at < time.time() - DAY))
        self._workers.wake(0)

    def take(self, event: dict[str, Any], answered: bool) -> None:
        """`answered` says that user mode has it, so that it does not get two answers."""
        message, traits, chat = event["message"], event["traits"], event["chat_id"]
        if message.get("out") or traits["ours"] or traits["via_bot"] or time.time() - traits["date"] > STALE_SECONDS:
            return
        listed = self._all()
        is_destination = any(each.forward_to in _names(chat, traits["chat_username"]) for each in listed.values())
        may_forward = not is_destination and (traits["post"] or (traits["person"] and "forwarded_from" not in message))
        for number, rule in listed.items():
            if rule.reply and traits["person"] and not answered and rule.matches(event):
                params = {"chat": chat, "text": rule.reply, "reply_to": message["id"], "link_preview": False}
                answered = self._fire(number, rule, event, REPLY, params)
            elif rule.forward_to and may_forward and rule.matches(event):
                params = {"from_chat": chat, "to_chat": rule.forward_to, "message_ids": [message["id"]]}
                self._fire(number, rule, event, FORWARD, params)

    def _all(self) -> dict[int, Rule]:
        return {row.id: Rule(**row.rule) for row in self._database.run(rules.select().order_by(rules.c.id))}

    def _fire(self, number: int, rule: Rule, event: dict[str, Any], action: str, params: dict[str, Any]) -> bool:
        now, account, chat = time.time(), event["account_id"], event["chat_id"]
        today = self._database.run(firings.select().filter_by(account=account)).all()
        here = [each for each in today if (each.peer, each.action) == (chat, action)]
        if any(now - each.at < rule.cooldown for each in here if action == REPLY or each.rule == number):
            return False
        if len(here) >= MOST_IN_A_CHAT[action] or len(today) >= MOST_IN_ALL:
            self._desk.core.audit.record("account rule capped", HOST, rule=number, chat=chat)
            return False
        params |= {"account": event["account"]}
        self._database.add(firings, rule=number, account=account, peer=chat, action=action, at=now, params=params)
        return True

    async def _step(self, _: int) -> bool:
        """A firing is spent before it runs: a crash may cost one, but never sends one twice."""
        waiting = firings.select().where(firings.c.params.is_not(None)).order_by(firings.c.id).limit(1)
        if not (firing := self._database.run(waiting).first()):
            return False
        self._database.run(firings.update().filter_by(id=firing.id).values(params=sql.null()))
        halted = self._desk.core.switches.of().get("halted")
        if time.time() - firing.at < STALE_SECONDS and firing.rule in self._all() and not halted:
            try:
                await self._desk.call(firing.action, firing.params, f"rule {firing.rule}")
            except PlainError as error:
                self._desk.core.audit.record("account rule failed", HOST, rule=firing.rule, reason=str(error))
        return True
