"""The authority that a runtime has for as long as its turn runs."""

import asyncio
from dataclasses import dataclass, field

from relay.identity import Turn
from sidecar.errors import PlainError

from .choice import Choice


@dataclass
class Lease:
    turn: Turn
    choice: Choice
    model_calls: int = 0
    # Set to end the turn in our own words: a runtime would try again, and then reword the cause.
    broken: asyncio.Future[PlainError] = field(default_factory=asyncio.Future)
    requests: set[asyncio.Task[object]] = field(default_factory=set)  # those under way, which end with it
    calling: asyncio.Lock = field(default_factory=asyncio.Lock)  # one at a time, or many could pass a cap together

    def end_with(self, error: PlainError) -> None:
        if not self.broken.done():
            self.broken.set_result(error)
