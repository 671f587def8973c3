"""`relayctl people`: the admin's chat commands, from the host."""

import inspect
import os

import typer

from relay.manage.operations import people as operations
from relay.manage.site import Site
from relay.manage.table import Given
from relay.people.administration import OPERATIONS, Administration
from sidecar.errors import RefusedError

from . import belongings
from .report import AsJson, report

people = typer.Typer(help="Invite, link and ban people, and set their tiers.")


def _offer(operation: str) -> None:
    def perform(**words: str) -> None:
        print(operations.perform(Site.open(), operation, *(words[each.name] for each in parameters)))

    method = getattr(Administration, operation)
    parameters = list(inspect.signature(method).parameters.values())[1:]
    perform.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    people.command(operation, help=method.__doc__)(perform)


@people.command("list")
def list_(as_json: AsJson = False) -> None:
    """List who is allowed or banned."""
    site = Site.open()
    report(as_json, operations.list_people(site, Given()), [operations.perform(site, "people")])


for each in OPERATIONS:
    if each != "people":
        _offer(each)
for command in (belongings.recover, belongings.export, belongings.erase):
    people.command()(command)


@people.command()
def admin() -> None:
    """Print the admin's Telegram id."""
    print(admin_id())


def admin_id() -> int:
    """A container without the database is told by `./relayctl`."""
    if number := int(os.environ.get("RELAY_ADMIN") or Site.open().roster.admin() or 0):
        return number
    raise RefusedError("Nobody has claimed the bot yet. `relayctl claim` prints a code.")
