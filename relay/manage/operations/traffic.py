"""What left through the gate, and what was refused."""

from typing import Any, Literal

from relay.manage.commanding import admin_of, command
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.policy.marks import Marks

from .audit import Entry, Words, search


class Traffic(Words):
    show: Literal["all", "sent", "refused", "asked"] = "all"


@reads
async def list_traffic(site: Site, given: Traffic) -> dict[str, Any]:
    """List what was sent, asked about or refused, the newest first, and what has marked the admin's workspace."""
    listing = await search(site, given, lambda each: bool(fate := _fate(each)) and given.show in ("all", fate))
    rows = [each | {"fate": _fate(each)} for each in listing["rows"]]
    return listing | {"rows": rows, "marked_by": Marks(site.database).sources(admin_of(site).workspace)}


@writes
async def trust_workspace(site: Site, _: Given) -> str:
    """Clear the mark of the admin's workspace, as /trust does."""
    return await command(site, "trust")


def _fate(entry: Entry) -> str:
    if entry["event"] == "policy":
        return "refused" if entry.get("verdict") == "deny" else "asked"
    return "sent" if entry["event"] == "request" else ""
