"""The audit log, and the relay's own log."""

import asyncio
import contextlib
import json
from collections.abc import Callable
from typing import Any

from pydantic import Field

from relay.manage.paging import Paged, paged
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.manage.whose import User
from relay.redaction.logs import RECENT
from relay.state.chain import Chain
from relay.state.database import Database
from sidecar.errors import UnreachableError

Entry = dict[str, Any]


class Words(Paged):
    text: str = Field("", max_length=200, description="Words that an entry must hold, in any case.")


class Search(Words):
    event: str = Field("", description="Such as action, request, policy, approval or managed.")
    person: User | None = Field(None, description="A Telegram id, or 0 for the host.")


@reads
async def search_audit(site: Site, given: Search) -> dict[str, Any]:
    """Search the audit log, the newest first."""
    return await search(
        site, given, lambda each: given.event in ("", each["event"]) and given.person in (None, each["person"])
    )


@writes
async def verify_audit(site: Site, _: Given) -> str:
    """Check that no sealed entry was changed, removed or added."""

    def verify() -> int:
        with contextlib.closing(Database(site.home)) as own, (chain := Chain(site.home, own)).locked():
            return chain.verify()[0]

    return (
        f"{await asyncio.to_thread(verify):,} sealed entries are whole. New ones are sealed within about ten minutes."
    )


@reads
async def read_logs(site: Site, given: Words) -> dict[str, Any]:
    """The last 500 entries of the relay's own log, redacted, the newest first."""
    censor, whole = site.live.core.censor, "\0".join(RECENT)
    with contextlib.suppress(
        UnreachableError
    ):  # the log is most wanted when the vault is down, and is redacted already
        whole = await censor.text(whole)
    lines = whole.split("\0")
    return paged((each for each in reversed(lines) if each and given.text.lower() in each.lower()), given)


async def search(site: Site, given: Words, wanted: Callable[[Entry], bool]) -> dict[str, Any]:
    """In a thread, since a search with no match reads every file."""
    words, newest = given.text.lower(), Chain(site.home, site.database).newest()
    found = (each for each in newest if wanted(each) and words in json.dumps(each, ensure_ascii=False).lower())
    listing = await asyncio.to_thread(paged, found, given)
    return listing | {"people": {str(each["person"]): site.roster.name(each["person"]) for each in listing["rows"]}}
