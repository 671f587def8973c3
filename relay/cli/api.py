"""`relayctl api`."""

import sys
from typing import Annotated

import typer

from .dashboard import Hosts, Lan, Pem, advice, ask_relay, turn_on
from .manage import run
from .report import AsJson, report

api = typer.Typer(help="The management API and Prometheus metrics.")
api.add_typer(key := typer.Typer(help="Bearer keys. A change holds at once."), name="key", no_args_is_help=True)


@api.command()
def on(lan: Lan = None, host: Hosts = None, certificate: Pem = None) -> None:
    """Open its port."""
    opened = turn_on("api", lan, host, certificate)
    print("The API is at {link}/api/v1, and metrics are at {link}/metrics.".format_map(opened))
    print(f"Both need a key: relayctl api key add NAME --scope health:read\n\n{advice(opened)}")


@api.command()
def off() -> None:
    """Close its port."""
    ask_relay("off", what="api")
    print("The API is off.")


@key.command()
def add(
    name: str,
    scope: Annotated[list[str], typer.Option(help="AREA:read, AREA:write, all:read or all:write. Repeat it.")],
) -> None:
    """Make a key, and show it once."""
    made = run("add_key", name=name, scopes=scope)
    print(made["message"], file=sys.stderr)
    print(made["key"])


@key.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys."""
    keys = run("list_keys")["keys"]
    report(as_json, keys, (f"{each['name']}: {' '.join(each['scopes'])}" for each in keys), "There are none.")


@key.command()
def remove(name: str) -> None:
    """Remove a key."""
    print(run("remove_key", name=name))
