"""Spaces an account's writes out, since Telegram bans accounts that write like machines."""

import asyncio
import math
import time
from typing import Literal

from sidecar.errors import CodedError

Kind = Literal["write", "join"]
# How many may go at once, and the seconds that it takes to earn one more. Creating and inviting count as joins.
RATES: dict[Kind, tuple[int, float]] = {"write": (10, 2), "join": (10, 360)}
LONGEST_WAIT = 20


class Pace:
    def __init__(self) -> None:
        self._even_at = dict.fromkeys(RATES, 0.0)  # when all that was spent has been earned back

    def wait(self, kind: Kind) -> float:
        burst, seconds = RATES[kind]
        return max(self._even_at[kind] - (burst - 1) * seconds - time.time(), 0)

    async def take(self, kind: Kind) -> None:
        if (wait := self.wait(kind)) > LONGEST_WAIT:
            seconds = math.ceil(wait)
            raise CodedError(
                "flood_wait", f"Writes are paced, to avoid a ban. Try again in {seconds} s.", seconds=seconds
            )
        self._even_at[kind] = max(self._even_at[kind], time.time()) + RATES[kind][1]
        await asyncio.sleep(wait)
