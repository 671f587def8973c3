"""Takes the sidecar's events to user mode, the rules and the webhooks.

All that a batch causes commits with its ids, which the next poll hands back. So a crash of either side between the two
loses nothing and repeats nothing. tests/test_account_events.py holds it.
"""

import asyncio
import logging
from typing import Any

from relay.inbox.intake import Intake
from relay.providers.schema import Json
from sidecar.errors import PlainError

from .desk import Desk
from .rules import Rules
from .user_mode import UserMode
from .webhooks import Webhooks

log = logging.getLogger(__name__)
TAKEN, POLL_SECONDS = "account events taken", 1


class Events:
    def __init__(self, desk: Desk, intake: Intake) -> None:
        self._desk, self._database = desk, desk.core.database
        self._user_mode = UserMode(desk.core, intake)
        self._rules, self._webhooks = Rules(desk), Webhooks(desk.core)

    async def run(self) -> None:
        told: list[Any] | None = None
        while True:
            self._rules.tick()
            self._webhooks.tick()
            wanted = [*self._user_mode.wanted(), *self._rules.wanted(), *self._webhooks.wanted()]
            if not wanted and wanted == told:
                await asyncio.sleep(POLL_SECONDS)
                continue
            try:
                done = self._database.fact(TAKEN) or []
                events = await self._desk.control.call("events", wanted=wanted, done=done, seconds=POLL_SECONDS)
            except PlainError:
                await asyncio.sleep(POLL_SECONDS)
                continue
            told = wanted
            if events:
                with self._database.transaction():
                    for event in events:
                        self._take(event)
                    self._database.set_fact(TAKEN, [each["id"] for each in events])

    def _take(self, event: Json) -> None:
        try:
            self._webhooks.take(event)
            if event["type"] == "message_new":
                self._rules.take(event, answered=self._user_mode.take(event))
        except (LookupError, TypeError, ValueError):  # it would fail again at every poll
            log.exception("Event %s failed.", event["id"])
