"""Posts events to the owner's URLs: in order for each, and again until one is taken or a day old."""

import json
import time
from typing import TYPE_CHECKING, Any

import aiohttp
import sqlalchemy as sql
from yarl import URL

from relay.identity import Chat
from relay.outbox.quoting import inline
from relay.signing import signature
from relay.workers import Workers
from sidecar import http
from sidecar.errors import PlainError, RefusedError, UnreachableError
from sidecar.home import Home
from sidecar.sealed import SealedStore
from sidecar.tiers import Tier

from .tables import deliveries, webhooks

if TYPE_CHECKING:
    from relay.core import Core

MOST_WAITING, GIVE_UP_SECONDS, LONGEST_PAUSE, SECONDS = 1000, 86_400, 900, 15


def secret_name(webhook: int) -> str:
    return f"account webhook {webhook}"


async def post(vault: aiohttp.ClientSession, home: Home, webhook: Any, event: dict[str, Any]) -> None:
    """The vault dials, so a private address must be listed. It adds no credential, and follows no redirect."""
    if not (secret := SealedStore(home, "hooks").entries().get(secret_name(webhook.id))):
        raise RefusedError("Its secret is gone. Remove the webhook, and add it again.")
    body, sent = json.dumps(event).encode(), str(int(time.time()))
    headers = {
        http.URL_HEADER: webhook.url,
        http.TIER_HEADER: Tier.FULL_ACCESS,
        "Content-Type": "application/json",
        "webhook-id": event["id"],
        "webhook-timestamp": sent,
        "webhook-signature": signature(secret, event["id"], sent, body),
    }
    try:
        async with vault.post(
            "http://vault/", headers=headers, data=body, allow_redirects=False, timeout=aiohttp.ClientTimeout(SECONDS)
        ) as reply:
            if http.REFUSAL_HEADER in reply.headers:
                raise RefusedError(http.reason_in(await reply.text()))
            if reply.status // 100 != 2:
                raise RefusedError(f"It answered HTTP {reply.status}.")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise UnreachableError(f"No answer within {SECONDS} s, or the vault is not running.") from error


class Webhooks:
    def __init__(self, core: "Core") -> None:
        self._core, self._run = core, core.database.run
        self._workers = Workers(core.tasks, self._step)

    def wanted(self) -> list[list[Any]]:
        return [[each.account, kind] for each in self._run(webhooks.select()) for kind in each.kinds]

    def tick(self) -> None:
        for webhook in self._run(sql.select(deliveries.c.webhook).distinct()).scalars().all():
            self._workers.wake(webhook)

    def take(self, event: dict[str, Any]) -> None:
        for each in self._run(webhooks.select()).all():
            in_chat = not each.chats or event["chat_id"] in each.chats
            if event["type"] in each.kinds and each.account in ("", event["account"]) and in_chat:
                shown = self._redacted({name: value for name, value in event.items() if name != "traits"})
                self._core.database.add(deliveries, webhook=each.id, event=shown, at=time.time(), tries=0, due=0)
                newest = sql.select(deliveries.c.id).filter_by(webhook=each.id).order_by(deliveries.c.id.desc())
                self._give_up(each, deliveries.c.id.in_(newest.offset(MOST_WAITING)), f"{MOST_WAITING} are waiting")

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: each if name == "id" else self._redacted(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self._redacted, value))
        return self._core.redactor.redact(value) if isinstance(value, str) else value

    async def _step(self, number: int) -> bool:
        first = self._run(deliveries.select().filter_by(webhook=number).order_by(deliveries.c.id).limit(1)).first()
        if not (first and first.due <= time.time() and (webhook := self._find(number))):
            return False
        try:
            await post(self._core.way_out.vault, self._core.home, webhook, first.event)
        except PlainError as error:
            with self._core.database.transaction():
                due = time.time() + min(2**first.tries, LONGEST_PAUSE)
                self._run(deliveries.update().filter_by(id=first.id).values(tries=first.tries + 1, due=due))
                self._run(webhooks.update().filter_by(id=number).values(problem=str(error)))
                if webhook := self._find(number):
                    self._give_up(webhook, deliveries.c.at < time.time() - GIVE_UP_SECONDS, "they are a day old")
        else:
            with self._core.database.transaction():
                self._run(deliveries.delete().filter_by(id=first.id))
                self._run(webhooks.update().filter_by(id=number).values(problem=None, told=False))
        return True

    def _find(self, number: int) -> Any:
        return self._run(webhooks.select().filter_by(id=number)).first()

    def _give_up(self, webhook: Any, which: sql.ColumnElement[bool], why: str) -> None:
        """The admin is told once, and again only after the webhook has worked in between."""
        dropped = self._run(deliveries.delete().filter_by(webhook=webhook.id).where(which)).rowcount
        if dropped and not webhook.told and (admin := self._core.roster.admin()):
            self._run(webhooks.update().filter_by(id=webhook.id).values(told=True))
            self._core.outbox.tell(
                Chat(admin),
                f"I am giving up on events for webhook {webhook.id} at {inline(URL(webhook.url).host or '')}, "
                f"as {why}. {inline(webhook.problem or 'It is too slow.')} "
                f"Try `relayctl account webhook test {webhook.id}`.",
            )
