"""What is asked of an exchange, and what it offers."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from decimal import Decimal

from providers.ton.assets import Asset
from providers.ton.chain import Message

MILLI, LIFE_SECONDS = 10**6, 35 * 60  # nanotons; the half hour that a card waits, and time to reach the pool


@dataclass(frozen=True)
class Order:
    given: Asset
    wanted: Asset
    units: int
    slippage: Decimal  # in per cent

    def least(self, expected: int) -> int:
        lost, of = self.slippage.as_integer_ratio()
        return expected * (100 * of - lost) // (100 * of)


@dataclass(frozen=True)
class Quote:
    dex: str
    route: str
    out: int  # after the pools' fees
    impact: Decimal  # in per cent
    gas: int  # an estimate of the nanotons that do not come back
    build: Callable[[], Awaitable[Message]]


@dataclass(frozen=True)
class Terms:
    """As read from a message."""

    dex: str
    least: list[tuple[Asset, int]]  # from each pool on the way
    deadline: int


def deadline() -> int:
    return int(time.time()) + LIFE_SECONDS
