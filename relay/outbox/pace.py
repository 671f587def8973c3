"""Token buckets that keep us under Telegram's limits."""

import asyncio
import time


class Bucket:
    def __init__(self, burst: int, per_second: float) -> None:
        self._burst, self._rate = burst, per_second
        self._tokens, self._counted_at = float(burst), time.monotonic()

    @property
    def tokens(self) -> float:
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._counted_at) * self._rate)
        self._counted_at = now
        return self._tokens

    async def take(self) -> None:
        """The count may go below zero: those who wait are served in the order in which they came."""
        self._tokens = self.tokens - 1
        if self._tokens < 0:
            await asyncio.sleep(-self._tokens / self._rate)

    def spend(self) -> bool:
        """Takes a token only if one is there."""
        if available := self.tokens >= 1:
            self._tokens -= 1
        return available
