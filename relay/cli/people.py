"""`relayctl people`: the admin's chat commands, from the host."""

import inspect
import os

import typer

from relay.manage.operations import people as operations
from relay.manage.site import Site
from relay.people.administration import OPERATIONS, Administration
from sidecar.errors import RefusedError

people = typer.Typer(help="Invite, link and ban people, and set their tiers.")


def _offer(operation: str) -> None:
    def perform(**words: str) -> None:
        print(operations.perform(Site.open(), operation, *(words[each.name] for each in parameters)))

    method = getattr(Administration, operation)
    parameters = list(inspect.signature(method).parameters.values())[1:]
    perform.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    people.command("list" if operation == "people" else operation, help=method.__doc__)(perform)


for each in OPERATIONS:
    _offer(each)


@people.command()
def admin() -> None:
    """Print the admin's Telegram id."""
    print(admin_id())


def admin_id() -> int:
    """A container without the database is told by `./relayctl`."""
    if number := int(os.environ.get("RELAY_ADMIN") or Site.open().roster.admin() or 0):
        return number
    raise RefusedError("Nobody has claimed the bot yet. `relayctl claim` prints a code.")
