"""Who is asking, and where."""

import asyncio
from dataclasses import dataclass, field
from typing import NamedTuple

from sidecar.tiers import Tier


@dataclass(frozen=True)
class Person:
    id: int  # the Telegram id of their first account; linked accounts share it
    tier: Tier
    admin: bool = False

    @property
    def workspace(self) -> str:
        return f"{'social' if self.tier == Tier.SOCIAL else 'user'}-{self.id}"


class Chat(NamedTuple):
    id: int
    topic: int = 0


@dataclass(eq=False)
class Turn:
    """The work on one message."""

    id: int
    chat: Chat
    person: Person
    conversation: int
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)  # held while a card waits: a command's time stops
    denials: int = 0
    writable: frozenset[str] = frozenset()  # the host folders that were opened for this turn
