"""Long polling. Telegram learns that an update arrived only after it has been stored."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from sidecar.errors import UnreachableError

from .client import ConflictError, FloodError, Json, RejectedError, Telegram

log = logging.getLogger(__name__)
Result = TypeVar("Result")

ANOTHER_COPY = "Another copy of this bot is running with the same token. Stop it, or give this one its own bot."
FIRST_PAUSE, LONGEST_PAUSE, LONGEST_CONFLICT_PAUSE = 0.25, 8, 60


class Poller:
    def __init__(self, telegram: Telegram, seconds: int = 25, patience: int = 10) -> None:
        """A poll that has not returned `patience` seconds after it should have is given up and restarted."""
        self.problem = "Telegram has not answered yet."
        self._telegram, self._seconds, self._patience = telegram, seconds, patience

    async def identify(self) -> Json:
        return await self._until_answered(self._telegram.identify)

    async def hand_over_to(self, url: str, secret: str) -> None:
        await self._until_answered(lambda: self._telegram.set_webhook(url, secret))

    async def run(self, store: Callable[[list[Json]], None]) -> None:
        offset: int | None = None

        def poll() -> Awaitable[list[Json]]:
            return self._telegram.updates(offset, self._seconds, self._patience)

        while True:
            updates = await self._until_answered(poll)
            if updates:
                store(updates)
            # Ids can restart lower, so an offset is sent only until Telegram has seen it.
            offset = updates[-1]["update_id"] + 1 if updates else None

    async def _until_answered(self, call: Callable[[], Awaitable[Result]]) -> Result:
        pause, webhook = FIRST_PAUSE, False
        while True:
            try:
                if webhook:
                    log.info("Removing this bot's webhook, which blocks polling.")
                    await self._telegram.drop_webhook()
                result = await call()
            except FloodError as flood:
                pause = flood.seconds
            except ConflictError as error:
                webhook = "webhook" in str(error).lower()
                pause = min(2 * pause, LONGEST_CONFLICT_PAUSE)
                if pause > 2 * FIRST_PAUSE:  # a single one may be our own poll from before a restart
                    self._report(ANOTHER_COPY)
            except (UnreachableError, RejectedError) as error:
                pause = min(2 * pause, LONGEST_PAUSE)
                self._report(str(error) if isinstance(error, UnreachableError) else _rejected(error))
            else:
                self.problem = ""
                return result
            await asyncio.sleep(pause)

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.error("%s", problem)
        self.problem = problem


def _rejected(error: RejectedError) -> str:
    return f"Telegram says: {error}. Check TELEGRAM_BOT_TOKEN, and TELEGRAM_API_URL if it is set."
