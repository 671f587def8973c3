"""`relayctl restartable`: containers and systemd units that the agent may ask to restart."""

import re
from typing import Annotated

import typer

from sidecar import host
from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.restart import RESTARTERS

from .report import AsJson, report

restartable = typer.Typer(help="List containers and systemd units that the agent may restart, with your code.")


@restartable.command()
def add(kind: Annotated[str, typer.Argument(help="container or unit")], name: str) -> None:
    """List one."""
    if kind not in RESTARTERS or not re.fullmatch(r"\w[\w.@:-]*", name, re.ASCII):
        raise RefusedError("Write it as `restartable add container NAME` or `restartable add unit NAME`.")
    name += ".service" * (kind == "unit" and "." not in name)
    with host.edit(Home.from_environment()) as listed:
        listed.restartable[name] = kind
    print(f"The {kind} {name} may now be restarted.")


@restartable.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show what is listed."""
    listed = host.read(Home.from_environment()).restartable
    rows = [{"kind": kind, "name": name} for name, kind in listed.items()]
    report(as_json, rows, map("{kind} {name}".format_map, rows), "Nothing is listed.")


@restartable.command()
def remove(name: str) -> None:
    """Take one off the list."""
    with host.edit(Home.from_environment()) as listed:
        if not (listed.restartable.pop(name, None) or listed.restartable.pop(f"{name}.service", None)):
            raise RefusedError("That is not listed. See `relayctl restartable list`.")
    print("Removed.")
