"""Whose memory is whose. Every query names its scopes, and they come only from here."""

from dataclasses import dataclass

import sqlalchemy as sql

from relay.identity import Person
from relay.state.database import Database
from relay.state.switches import Switches
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .store import Condition, Entry, memories

HOUSEHOLD = "household"  # no workspace has this name
INVITED, JOINED = "invited", "joined"
OF_A_GROUP, OF_A_MEMBER = "other people in this chat", "another member of the household"
READ_BY_A_MEMBER = "something that another member's agent had read"


def own(person: Person, profile: str) -> str:
    """The workspace already tells a user, their persona, a group and a guest apart."""
    return f"{person.workspace}/{profile}" if profile else person.workspace


def marks_for(reader: Person, entry: Entry) -> list[str]:
    """One member's words are not another's own. Which sites that member had read is their own business."""
    if entry.scope != HOUSEHOLD or entry.person == reader.id:
        return entry.marks or []
    return [OF_A_MEMBER, *[READ_BY_A_MEMBER] * bool(set(entry.marks or []) - {OF_A_MEMBER})]


def written_by(person: Person) -> Condition:
    """Leaves out what others have put in the household's memory."""
    return (memories.c.scope != HOUSEHOLD) | (memories.c.person == person.id)


def may_remove(person: Person, entry: Entry) -> bool:
    return not person.room or person.admin or entry.person == person.id


def can_share(person: Person) -> bool:
    return person.listed and not person.room and person.tier != Tier.SOCIAL


@dataclass
class Scopes:
    database: Database
    switches: Switches

    def shares(self, person: Person) -> bool:
        return can_share(person) and self.switches.of(person.id).get(HOUSEHOLD) == JOINED

    def household(self, person: Person) -> str:
        if not self.shares(person):
            raise RefusedError("The household's memory is for its members, in private. See `/memory household`.")
        return HOUSEHOLD

    def readable(self, person: Person, profile: str) -> list[str]:
        return [own(person, profile), *[HOUSEHOLD] * self.shares(person)]

    def of_every_profile(self, person: Person) -> list[str]:
        under = memories.c.scope.between(f"{person.workspace}/", f"{person.workspace}/\U0010ffff")
        profiles = self.database.run(sql.select(memories.c.scope).where(under).distinct()).scalars()
        return [*self.readable(person, ""), *profiles]
