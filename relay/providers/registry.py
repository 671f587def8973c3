"""The providers that the owner has added."""

from dataclasses import dataclass, field

from relay.identity import Person
from relay.policy.grants import Grants
from relay.state.database import Database
from sidecar.tiers import Tier

FACT = "providers"


@dataclass(frozen=True)
class Provider:
    name: str
    url: str = ""  # none for one of ours
    users: list[int] = field(default_factory=list)  # besides the admin
    everyone: bool = False
    social: bool = False  # its services are the persona's, and nobody else's

    def serves(self, person: Person) -> bool:
        """Only in private, and never at a tier that gets no credentials."""
        allowed = person.admin or person.id in self.users or (self.everyone and person.listed)
        return allowed and not self.social and not person.room and person.tier.covers(Tier.WRITE_LOCAL)


class Registry:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Provider]:
        return {each["name"]: Provider(**each) for each in self._database.fact(FACT) or ()}

    def set(self, name: str, provider: Provider | None) -> None:
        with self._database.transaction():
            if not (provider and (old := self.all().get(name)) and old.url == provider.url):
                Grants(self._database).revoke_for(f"{name}__")  # they were given to another sidecar
            self._database.set_fact(FACT, [vars(each) for each in (self.all() | {name: provider}).values() if each])
