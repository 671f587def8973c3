"""MCP servers. The model gets no tool of one until it is accepted, by the version that was read."""

from dataclasses import asdict
from typing import Any

from pydantic import Field, SecretStr

from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.mcp.hiding import WEB, Hiding
from relay.mcp.importing import Entry, name_for, server_from
from relay.mcp.store import UNTRIED, Audience, Kept, Store
from relay.state.audit import HOST
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .credentials import list_credentials

ON_THE_HOST = "Use `relayctl mcp add` on the host, which moves secrets to the vault."


class Named(Given):
    name: str


class New(Named):
    address: SecretStr = Field(description="A URL, or a command.")


class Acceptance(Named):
    version: str
    trust: bool = Field(False, description="The tools that say that they only read run unasked.")


class Sharing(Named):
    users: list[int] = Field(default_factory=list)
    tier: str = ""
    groups: bool = False


@reads
def list_mcp_servers(site: Site, _: Given) -> list[dict[str, Any]]:
    """List the servers, with all that their tools declare."""
    return [described(_store(site).get(name)) for name in sorted(_store(site).stamps())]


@writes
async def add_mcp_server(site: Site, given: New) -> str:
    """Add a server that needs no secret. It never replaces one, whose secrets and grants it would get."""
    name, address = name_for(given.name), given.address.get_secret_value().strip()
    if await _has_secrets(site, name) or name in _store(site).stamps():
        raise RefusedError(f"The name {name} is taken, by a server or by its secrets. Choose another.")
    hiding = Hiding(f"mcp-{name}", {}, [])
    try:
        server = server_from(name, Entry(url=address) if WEB.fullmatch(address) else Entry(command=address), hiding)
    except (RefusedError, ValueError) as error:
        reason = error if isinstance(error, RefusedError) else "It holds a URL that cannot be read."
        raise RefusedError(f"{reason} {ON_THE_HOST}") from error
    if server.has_secrets:
        raise RefusedError(f"That holds a secret. {ON_THE_HOST}")
    _store(site).add(server)
    return f"Added {name}. Once it has started, read its tools and accept them."


@writes
async def remove_mcp_server(site: Site, given: Named) -> str:
    """Stop a server that has no secrets, and delete its grants."""
    if await _has_secrets(site, given.name):
        raise RefusedError(f"Only the host can delete its secrets: `relayctl mcp remove {given.name}`.")
    _store(site).remove(given.name)
    return f"Removed {given.name}."


@writes
def accept_mcp_tools(site: Site, given: Acceptance) -> str:
    """Accept a server's tools. It is refused if they have changed since `version`."""
    return _store(site).accept(_store(site).get(given.name), given.trust, given.version)


@writes
def withdraw_mcp_tools(site: Site, given: Named) -> str:
    """Switch a server off: the model loses its tools until they are accepted again."""
    _store(site).change(_store(site).get(given.name).server.name, accepted={})
    return f"The model no longer gets the tools of {given.name}."


@writes
def check_mcp_server(site: Site, given: Named) -> str:
    """Start a server, and ask for its tools again."""
    _store(site).change(_store(site).get(given.name).server.name, problem=UNTRIED)
    return f"Starting {given.name}."


@writes
def share_mcp_server(site: Site, given: Sharing) -> str:
    """Set who may use a server besides the admin."""
    audience = Audience(given.users, given.tier and Tier.parse(given.tier), given.groups)
    _store(site).change(_store(site).get(given.name).server.name, audience=asdict(audience))
    site.audit.record("mcp", HOST, shared=given.name, audience=str(audience))
    return f"{given.name} is for {audience}."


async def _has_secrets(site: Site, name: str) -> bool:
    return any(each["owner"] == f"mcp-{name}" for each in await list_credentials(site, Given()))


def _store(site: Site) -> Store:
    return Store(site.database, site.audit)


def described(kept: Kept) -> dict[str, Any]:
    return (
        {name: getattr(kept.server, name) for name in ("name", "transport", "address")}
        | {"version": kept.version, "problem": kept.problem, "withheld": len(kept.withheld)}
        | {"audience": asdict(kept.audience), "for": str(kept.audience)}
        | {"tools": [asdict(each) | {"standing": kept.standing(each)} for each in kept.tools]}
    )
