"""Who is asking, and where."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sidecar.errors import RefusedError


class Tier(StrEnum):
    READ_ONLY = "READ_ONLY"
    SOCIAL = "SOCIAL"
    WRITE_LOCAL = "WRITE_LOCAL"
    FULL_ACCESS = "FULL_ACCESS"

    @classmethod
    def parse(cls, text: str) -> "Tier":
        name = text.strip().upper().replace("-", "_")
        if name not in cls.__members__:
            raise RefusedError(f"That is not a tier. The tiers are {', '.join(cls)}.")
        return cls(name)

    def covers(self, other: "Tier") -> bool:
        return list(Tier).index(self) >= list(Tier).index(other)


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


@dataclass
class Turn:
    """The work on one message."""

    id: int
    chat: Chat
    person: Person
    conversation: int
    open_cards: int = 0  # while a person is deciding, a command's time does not run
