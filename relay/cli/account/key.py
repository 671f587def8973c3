"""`relayctl account key`."""

import sys
from typing import Annotated

import typer

from relay.account.keys import Key, Keys
from relay.cli.report import AsJson, fields, report
from relay.manage.site import Site
from relay.state.audit import HOST

key = typer.Typer(help="Bearer keys for REST and MCP. A change holds at once.")


@key.command()
def add(
    name: str,
    read_only: Annotated[bool, typer.Option("--read-only", help="It can only read.")] = False,
    grave: Annotated[bool, typer.Option("--grave", help="It can also delete, leave and spend.")] = False,
) -> None:
    """Make a key, and show it once. Its writes show no card."""
    secret = Keys((stored := Site.open()).database).add(made := Key(name, read_only, grave))
    stored.audit.record("account key added", HOST, key=_line(made))
    print(f"Added {_line(made)}. It is shown only now:", file=sys.stderr)
    print(secret)


@key.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys."""
    keys = Keys(Site.open().database).all().values()
    report(as_json, [fields(each, "name read_only grave") for each in keys], map(_line, keys), "There are none.")


@key.command()
def remove(name: str) -> None:
    """Remove a key."""
    Keys((stored := Site.open()).database).remove(name)
    stored.audit.record("account key removed", HOST, key=name)
    print("Removed.")


def _line(each: Key) -> str:
    return f"{each.name}, which reads" + " and writes" * (not each.read_only) + ", grave actions too" * each.grave
