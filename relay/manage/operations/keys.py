"""The keys of the management API."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from relay.account.keys import KeyRing
from relay.manage.operations import everything
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from sidecar.errors import CodedError

METRICS = "metrics:read"


@dataclass(frozen=True)
class ApiKey:
    name: str
    scopes: list[str]


class Named(Given):
    name: str


class NewKey(Named):
    scopes: list[str] = Field(min_length=1, description="AREA:read or AREA:write. The area `all` stands for each.")


def ring(site: Site) -> KeyRing[ApiKey]:
    return KeyRing(site.database, "api", ApiKey)


def spelt_out(scopes: list[str]) -> list[str]:
    """`all` is today's areas, so that an upgrade widens no key."""
    known, found = sorted({METRICS, *(each.scope for each in everything().values())}), set[str]()
    for scope in " ".join(scopes).replace(",", " ").lower().split() or [""]:
        if not (meant := {each for each in known if scope in (each, f"all:{each.partition(':')[2]}")}):
            choices = ", ".join(["all:read", "all:write", *known])
            raise CodedError("invalid_argument", f"`{scope[:40]}` is not a scope. They are: {choices}.")
        found |= meant
    return sorted(found)


@reads
def list_keys(site: Site, _: Given) -> dict[str, Any]:
    """List the keys, and the scopes that there are."""
    return {"keys": list(map(vars, ring(site).all().values())), "scopes": spelt_out(["all:read", "all:write"])}


@writes
def add_key(site: Site, given: NewKey) -> dict[str, Any]:
    """Make a key, which is shown only now. A key can give no scope that it lacks."""
    secret = ring(site).add(key := ApiKey(given.name, spelt_out(given.scopes)))
    return vars(key) | {"key": secret, "message": f"Added {key.name}. Its key is shown only now."}


@writes
def remove_key(site: Site, given: Named) -> str:
    """Remove a key. That holds at once."""
    ring(site).remove(given.name)
    return f"Removed {given.name}."
