"""Which of the vault's credentials a person may use."""

from typing import Any

from relay.identity import Person, Tier
from sidecar import rpc

ADMIN = "admin"


def usable(catalogue: list[dict[str, Any]], person: Person) -> dict[str, str]:
    """The owner of the credential to use, by host. A person's own wins over one that is shared with them."""
    names = {str(person.id), ADMIN} if person.admin else {str(person.id)}
    shared = [each for each in catalogue if names & set(each["shared"])] if person.tier.covers(Tier.WRITE_LOCAL) else []
    own = [each for each in catalogue if each["owner"] in names] if person.tier == Tier.FULL_ACCESS else []
    return {each["host"]: each["owner"] for each in (*shared, *own)}


class Services:
    def __init__(self, vault: rpc.Client) -> None:
        self._vault = vault

    async def of(self, person: Person) -> dict[str, str]:
        return usable(await self._vault.call("list"), person)
