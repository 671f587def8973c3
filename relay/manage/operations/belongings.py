"""All that is one person's, and the way back in for an admin who has lost their account."""

import asyncio
from typing import Any

from pydantic import Field

from relay.manage.belongings import Belongings
from relay.manage.site import Site
from relay.manage.table import Given, writes
from relay.memory.search.keywords import Keywords
from relay.people.codes import MINUTES, Codes
from relay.sandbox import errands
from relay.sandbox.backends import choose
from sidecar.errors import RefusedError

NOTICED_SECONDS = 1.5  # the relay looks for bans twice a second
STAYS = (
    "What stays: the audit log, backups, what they said in a group's conversation and files, messages in Telegram, "
    "files in host folders, and what outside providers hold."
)


class Whose(Given):
    id: int = Field(gt=0, lt=2**52, description="Their Telegram id")


@writes
async def export_person(site: Site, given: Whose) -> dict[str, list[dict[str, Any]]]:
    """One person's records, by table. `relayctl people export` adds their files."""
    return {table: list(rows) for table, rows in Belongings(site, given.id).records()}


@writes
async def erase_person(site: Site, given: Whose) -> str:
    """Erase a person's records and files for good. Only `relayctl people erase` also reaches their secrets."""
    if given.id == site.roster.admin():
        raise RefusedError("That is the admin. Hand the bot on first: `relayctl claim`.")
    theirs, backend = Belongings(site, given.id), choose(site.home, site.settings)
    workspaces, banned = await theirs.workspaces(backend), list(filter(site.roster.is_banned, theirs.accounts))
    site.roster.note(given.id, banned=True)  # their work stops first, or it would write on
    await asyncio.sleep(NOTICED_SECONDS)
    for workspace in workspaces:
        await errands.empty(backend, workspace)
        await errands.empty(backend, f"shelf-{workspace}")
    with site.database.transaction():
        rows = theirs.erase()
        for account in banned:
            site.roster.note(account, banned=True)
    await Keywords(site.database).tidy()
    site.database.connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()  # it holds old pages
    listed = " RELAY_ALLOWED_USERS still lets them in." * site.roster.is_listed(given.id)
    return f"Erased {rows} records and the files of {len(workspaces)} workspaces of {given.id}.{listed} {STAYS}"


@writes
def recover_admin(site: Site, given: Given) -> str:
    """Make a code that moves the admin, with all that is theirs, to another Telegram account."""
    if not site.roster.admin():
        raise RefusedError("Nobody has claimed the bot yet. `relayctl claim` prints a code.")
    code = Codes(site.database).issue("recover")
    return (
        f"From the new account, send @{site.username} this within {MINUTES['recover']} minutes:\n\n"
        f"    /approve {code}\n\nThe old account is cut off at that moment."
    )
