"""MCP servers. The model gets no tool of one until it is accepted, by the version that was read."""

from dataclasses import asdict
from typing import Any

from pydantic import Field

from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.mcp.store import UNTRIED, Audience, Kept, Store
from relay.state.audit import HOST
from sidecar.tiers import Tier


class Named(Given):
    name: str


class Acceptance(Named):
    version: str
    trust: bool = Field(False, description="The tools that say that they only read run unasked.")


class Sharing(Named):
    users: list[int] = []
    tier: str = ""
    groups: bool = False


@reads
def list_mcp_servers(site: Site, _: Given) -> list[dict[str, Any]]:
    """List the servers, with all that their tools declare."""
    return [_described(_store(site).get(name)) for name in sorted(_store(site).stamps())]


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


def _store(site: Site) -> Store:
    return Store(site.database, site.audit)


def _described(kept: Kept) -> dict[str, Any]:
    return (
        {name: getattr(kept.server, name) for name in ("name", "transport", "address")}
        | {"version": kept.version, "problem": kept.problem, "withheld": len(kept.withheld)}
        | {"audience": asdict(kept.audience), "for": str(kept.audience)}
        | {"tools": [asdict(each) | {"standing": kept.standing(each)} for each in kept.tools]}
    )
