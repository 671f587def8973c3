"""Listens to the bot until somebody claims it, and no longer: later messages wait at Telegram for the relay."""

import asyncio
import contextlib
import time
from typing import Any

from relay.identity import Chat
from relay.inbox.parsing import parse
from relay.inbox.store import Inbox
from relay.manage.site import Site
from relay.people.codes import MINUTES, Codes
from relay.people.door import Door
from relay.people.moves import Moves
from relay.telegram.client import FloodError, Telegram
from relay.telegram.poller import Poller
from sidecar.errors import PlainError, RefusedError

WELCOME = "You are the admin. Go back and finish the set-up: I answer from then on."
FRESH_SECONDS = 60 * (MINUTES["claim"] - 5)


class ClaimedError(Exception):
    """Ends the polling before Telegram is told that the batch has arrived."""


class Claiming:
    def __init__(self, site: Site, token: str) -> None:
        self._database, self._roster, self._codes = site.database, site.roster, Codes(site.database)
        self._bot = site.database.fact("bot")
        self._door, self._telegram = (
            Door(site.roster, self._codes, site.audit, "", Moves(site.database, site.roster)),
            Telegram(token),
        )
        self._poller, self._code, self._stale_at = Poller(self._telegram), "", 0.0
        self._poller.problem = ""
        self._replies: set[asyncio.Task[None]] = set()
        self.task = asyncio.create_task(self._listen())

    def offer(self) -> dict[str, str]:
        if time.monotonic() >= self._stale_at:
            self._code, self._stale_at = self._codes.issue("claim"), time.monotonic() + FRESH_SECONDS
        link = f"https://t.me/{self._bot['username']}?start={self._code}"
        return {"code": self._code, "link": link, "problem": self._poller.problem}

    async def _listen(self) -> None:
        async with self._telegram:
            try:
                await self._poller.run(self._take)
            except ClaimedError:
                await asyncio.gather(*self._replies)
            except PlainError:
                self._poller.problem = "Telegram no longer takes this bot's token. Change it."

    def _take(self, updates: list[dict[str, Any]]) -> None:
        for update in updates:
            if self._roster.admin():
                break
            message = parse(update, self._bot)
            name, typed = message.command() if message and not message.chat.is_group else ("", "")
            with self._database.transaction():
                if (inbox := Inbox(self._database)).has_seen(update["update_id"]):
                    continue
                inbox.add(update["update_id"], None)
                if message and typed and name in ("start", "approve"):
                    reply = asyncio.create_task(
                        self._say(message.chat, self._knock(message.sender, message.name, typed))
                    )
                    self._replies.add(reply)
                    reply.add_done_callback(self._replies.discard)
        if self._roster.admin():
            raise ClaimedError

    def _knock(self, sender: int, name: str, typed: str) -> str:
        try:
            self._codes.refuse_if_locked(sender)
            self._stale_at = 0  # misses wear a code out, so the page gets another
            self._door.knock(sender, name, typed, preset=False)
        except RefusedError as error:
            return str(error)
        return WELCOME

    async def _say(self, chat: Chat, text: str) -> None:
        with contextlib.suppress(PlainError, FloodError):
            await self._telegram.send(chat, {"text": text})
