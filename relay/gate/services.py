"""Which of the vault's credentials and private endpoints a person may use."""

import time
from dataclasses import dataclass

from relay.identity import Person
from sidecar import rpc
from sidecar.addresses import Endpoint
from sidecar.scope import ADMIN, Scope
from sidecar.tiers import Tier

FRESH_SECONDS = 1


@dataclass(frozen=True)
class Catalogue:
    scopes: list[Scope]
    endpoints: list[Endpoint]

    def scopes_for(self, person: Person) -> dict[str, Scope]:
        """By host. A person's own wins over one that is shared with them. An annex has only its own."""
        if person.annex:
            return {each.host: each for each in self.scopes if each.owner == person.annex}
        shared = [each for each in self.scopes if names(person) & set(each.shared)]
        own = [each for each in self.scopes if each.owner in names(person) and person.tier == Tier.FULL_ACCESS]
        usable = (each for each in (*shared, *own) if person.tier.covers(Tier(each.tier)))
        return {each.host: each for each in usable if person.tier.covers(Tier.WRITE_LOCAL) and not person.room}

    def endpoints_for(self, person: Person) -> list[Endpoint]:
        return [each for each in self.endpoints if person.tier.covers(Tier(each.tier)) and not person.room]


def names(person: Person) -> set[str]:
    return {str(person.id), ADMIN} if person.admin else {str(person.id)}


class Services:
    def __init__(self, vault: rpc.Client) -> None:
        self._vault, self._catalogue, self._read_at = vault, Catalogue([], []), 0.0

    async def current(self) -> Catalogue:
        listed = await self._vault.call("list")
        scopes, endpoints = (
            [Scope(**each) for each in listed["scopes"]],
            [Endpoint(**each) for each in listed["endpoints"]],
        )
        self._catalogue, self._read_at = Catalogue(scopes, endpoints), time.monotonic()
        return self._catalogue

    async def recent(self) -> Catalogue:
        """For each of a command's many requests. Every model call has just read it afresh."""
        return self._catalogue if time.monotonic() - self._read_at < FRESH_SECONDS else await self.current()
