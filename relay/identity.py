"""Who is asking, and where."""

import asyncio
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sidecar.tiers import Tier

ACCOUNT_CHATS = 2**52  # Telegram's ids have 52 bits at most, so from here on they are ours


@dataclass(frozen=True)
class Person:
    id: int  # the Telegram id of their first account; linked accounts share it
    tier: Tier
    admin: bool = False
    listed: bool = True  # else they are here only because the chat is open to all
    room: str = ""  # the workspace of a group or guest chat, where nothing personal of theirs may come
    annex: str = ""  # the MCP server or plugin whose own sandbox `room` is

    @property
    def workspace(self) -> str:
        return self.room or f"{'social' if self.tier == Tier.SOCIAL else 'user'}-{self.id}"


# It is nobody's account, and its room keeps it from all that is personal: credentials, providers, the household.
PERSONA = Person(1, Tier.SOCIAL, listed=False, room="social-1")


class Chat(NamedTuple):
    id: int
    topic: int = 0

    @property
    def is_group(self) -> bool:
        return self.id < 0

    @property
    def is_guest(self) -> bool:
        """One question from a chat that the bot has not joined. `id` is who asked, and `topic` tells it apart."""
        return self.topic < 0

    @property
    def is_account(self) -> bool:
        """A chat of a user account's, in user mode. The bot is not in it, and its id is nobody's."""
        return abs(self.id) >= ACCOUNT_CHATS


@dataclass(frozen=True)
class Profile:
    name: str = ""  # the usual one has none
    description: str = ""
    prompt: str = ""
    model: str = ""
    runtime: str = ""
    skills: frozenset[str] | None = None  # none means all


@dataclass(eq=False)
class Turn:
    """The work on one message, or one run of a job."""

    id: int
    chat: Chat
    person: Person
    conversation: int
    sender: int = 0  # the Telegram account, which may be a linked one
    switches: Mapping[str, Any] = field(default_factory=dict)  # as they stood when it began
    number: int = 0  # Telegram's id for the latest message in it
    profile: Profile = field(default_factory=Profile)
    zone: ZoneInfo = field(default_factory=lambda: ZoneInfo("UTC"))
    job: int = 0  # the run, if nobody is waiting for this turn
    words: str = ""  # what its person has written in it themselves
    briefing: str = ""  # its system prompt
    memory: str = ""  # its working set
    replies_to: int = 0
    undoable: bool = False
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)  # held while a card waits: a command's time stops
    denials: int = 0
    writable: frozenset[str] = frozenset()  # the host folders that were opened for this turn
    resumed: bool = False  # after a restart
    folder: str = ""  # where a runtime is to work
    only_looks: bool = False  # its sandbox gets the workspace read-only, whatever the tier
    origin: "Turn | None" = None  # for an annex's turn, the one that it works for

    @property
    def sandbox(self) -> str:
        """A job that only looks gets a second sandbox on the same files, so that the chat can go on writing."""
        return f"{self.person.workspace} {self.id}" if self.only_looks else self.person.workspace

    def in_annex(self, name: str) -> "Turn":
        """The same turn, for other people's code. That has a sandbox of its own for each workspace that uses it.

        Cards come to the same chat, but nothing personal is within its reach: no file, memory, grant or credential.
        """
        room = annex_room(name, self.person.workspace)
        person = replace(self.person, tier=Tier.WRITE_LOCAL, room=room, annex=name)
        return replace(self, person=person, origin=self, memory="", words="", writable=frozenset(), only_looks=False)


def annex_room(name: str, workspace: str) -> str:
    return f"{name[:30]}-{hashlib.sha256(f'{name} {workspace}'.encode()).hexdigest()[:16]}"
