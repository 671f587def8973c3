"""`relayctl mcp`. Under Compose, ./relayctl runs the vault's half and the relay's half each in its own container."""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from relay.manage.operations import mcp as operations
from relay.manage.site import Site
from relay.mcp.hiding import WEB, Hiding
from relay.mcp.importing import HIDDEN_PATH, Entry, entries, name_for, server_from
from relay.mcp.store import Server, Store
from relay.outbox.quoting import visible
from relay.redaction.redactor import Redactor
from relay.state.audit import Audit
from relay.state.database import Database
from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.placeholders import placeholder
from vault.credential import Credential
from vault.keeper import Keeper

from .report import AsJson, report
from .vault import open_keeper

mcp = typer.Typer(help="Give the agent the tools of MCP servers.")
Name = Annotated[str, typer.Argument(parser=name_for, metavar="NAME")]
Half = Annotated[bool, typer.Option("--half", hidden=True)]


@mcp.command()
def add(
    source: Annotated[str, typer.Argument(help="A JSON file of mcpServers, or - for standard input, or a name.")],
    address: Annotated[list[str] | None, typer.Argument(help="After a name: a URL, or -- and a command.")] = None,
    env: Annotated[list[str] | None, typer.Option(help="NAME=VALUE, for a command. Repeatable.")] = None,
    header: Annotated[list[str] | None, typer.Option(help="'NAME: VALUE', for a URL. Repeatable.")] = None,
    bind: Annotated[list[str] | None, typer.Option(help="VARIABLE=HOST: where a secret may go. Repeatable.")] = None,
    plain: Annotated[list[str] | None, typer.Option(help="A variable that is no secret. Repeatable.")] = None,
    in_workspace: Annotated[bool, typer.Option("--in-workspace", help="Run it among its user's own files.")] = False,
    timeout: Annotated[float, typer.Option(min=1, max=3600, help="Seconds for a call.")] = 60,
    half: Half = False,
) -> None:
    """Add servers, or replace them. Their secrets move to the vault."""
    bindings, keeper, servers, credentials = _pairs(bind, "="), open_keeper(), [], list[Credential]()
    if not address:
        found = entries(_read(source))
    elif WEB.fullmatch(address[0]):
        found = {name_for(source): Entry(url=address[0], headers=_pairs(header, ":"))}
    else:
        unsaid = {name: "${later}" for name in bindings if name.isupper()}
        found = {name_for(source): Entry(command=address[0], args=address[1:], env={**unsaid, **_pairs(env, "=")})}
    for name, entry in found.items():
        try:
            server = server_from(name, entry, hiding := Hiding(f"mcp-{name}", bindings, plain or []))
            if in_workspace and (server.has_secrets or server.transport != "stdio"):
                raise RefusedError("Only a command with no secret can run with --in-workspace.")
            credentials += _credentials(keeper, server, hiding)
        except (RefusedError, ValueError) as error:
            reason = error if isinstance(error, RefusedError) else "It holds a URL that cannot be read."
            raise RefusedError(f"{name}: {reason} Nothing was added.") from error
        servers.append(replace(server, in_workspace=in_workspace, seconds=timeout))
    for server in servers:
        _forget(keeper, server.name, but=[each.name for each in credentials])
    for credential in credentials:
        keeper.add(credential)
    print(json.dumps([asdict(each) for each in servers]) if half else _keep(servers))


@mcp.command("list")
def list_(
    name: Annotated[str, typer.Argument(help="Show all that this one's tools declare.")] = "", as_json: AsJson = False
) -> None:
    """Show the servers and their tools."""
    store = _store()
    servers = list(map(store.get, [name_for(name)] if name else sorted(store.stamps())))
    if as_json:  # not through `Site`, since servers can be added before the first start
        report(True, list(map(operations.described, servers)), [])
        return
    for kept in servers:
        print(visible("\n  ".join(filter(None, [str(kept), " ".join(kept.server.address), kept.problem]))))
        if name and kept.tools:
            print(f"  To accept these: relayctl mcp accept {kept.server.name} {kept.version}")
        for tool in kept.tools:
            declared = f"\n{tool.description}\n{json.dumps(tool.schema)}" * bool(name)
            print(visible(f"  - {tool.name} ({kept.standing(tool)})" + declared.replace("\n", "\n      ")))
    if not store.stamps():
        print("There are no MCP servers. Add one: relayctl mcp add time -- uvx mcp-server-time")


@mcp.command()
def accept(
    name: Name,
    version: Annotated[str, typer.Argument(help="From `list NAME`. Refuses if the tools have changed since.")] = "",
    trust: Annotated[bool, typer.Option("--trust", help="Those that say that they only read run unasked.")] = False,
) -> None:
    """Accept a server's tools as `list NAME` shows them now."""
    kept = (store := _store()).get(name)
    print(store.accept(kept, trust, version or kept.version))


@mcp.command()
def share(
    name: Name,
    users: Annotated[list[int] | None, typer.Argument(help="Telegram ids.")] = None,
    tier: Annotated[str, typer.Option(help="Everyone of this tier or above.")] = "",
    groups: Annotated[bool, typer.Option("--groups", help="Those people may use it in groups too.")] = False,
) -> None:
    """Set who may use a server besides the admin. With nothing more, nobody may."""
    given = operations.Sharing(name=name, users=users or [], tier=tier, groups=groups)
    print(operations.share_mcp_server(Site.open(), given))


@mcp.command()
def remove(name: Name, half: Half = False) -> None:
    """Stop a server, and delete its secrets and grants."""
    if not half:
        forget(name)
    _store().remove(name)
    print("Removed.")


@mcp.command(hidden=True)
def keep() -> None:
    print(_keep([Server(**each) for each in json.load(sys.stdin)]))


@mcp.command(hidden=True)
def forget(name: Name) -> None:
    _forget(open_keeper(), name, but=[])


def _forget(keeper: Keeper, name: str, but: list[str]) -> None:
    for each in list(keeper.credentials().values()):
        if each.owner == f"mcp-{name}" and each.name not in but:
            keeper.remove(each.host, each.owner)


def _credentials(keeper: Keeper, server: Server, hiding: Hiding) -> list[Credential]:
    found = []
    for host, secrets in hiding.found.items():
        path = {HIDDEN_PATH: secrets.pop(HIDDEN_PATH)} if HIDDEN_PATH in secrets else {}
        held = keeper.bound(server.annex, host, {name: secret for name, secret in secrets.items() if secret})
        upstream = held.upstream if server.transport == "stdio" else str(host)  # a URL may be on a private network
        named = {placeholder(server.annex, name) for name in secrets}  # an earlier entry's other secrets go
        filled = {dummy: secret for dummy, secret in held.placeholders.items() if dummy in named}
        found.append(replace(held, upstream=upstream, placeholders=filled | path))
        for name, secret in secrets.items():
            later = f"Give its value: relayctl vault add {host} --for {server.annex} --variable {name}"
            print(f"{server.name}: {name} goes to {held.host} alone. {later * (not secret)}".strip(), file=sys.stderr)
    return found


def _keep(servers: list[Server]) -> str:
    store = _store()
    for server in servers:
        if server.name in store.stamps():
            print(f"{server.name} keeps its files, grants and accepted tools. To start afresh, remove it first.")
        store.add(server)
    names = ", ".join(each.name for each in servers) or "nothing, since all are disabled"
    return f"Added {names}. The running relay starts each, and sends the admin its tools to accept."


def _read(source: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if source == "-" else Path(source).expanduser().read_bytes()
    except OSError as error:
        raise RefusedError(
            f"Cannot read {source} ({error.strerror}). After a name, give a URL or a command."
        ) from error


def _pairs(texts: list[str] | None, between: str) -> dict[str, str]:
    if not all(between in each for each in texts or ()):
        raise RefusedError("Write --env NAME=VALUE, --bind VARIABLE=HOST and --header 'NAME: VALUE'.")
    return {name.strip(): value.strip() for name, _, value in (each.partition(between) for each in texts or ())}


def _store() -> Store:
    return Store(database := Database(Home.from_environment()), Audit(database, Redactor()))
