"""`relayctl vault`. It edits the sealed store itself, so no socket needs the power to."""

import asyncio
from dataclasses import replace
from typing import Annotated, Any

import typer
from yarl import URL

from sidecar import master_key
from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.hosts import host_of, parse_url
from sidecar.placeholders import ANNEX
from sidecar.providers import PROVIDERS
from sidecar.scope import ADMIN
from sidecar.tiers import Tier
from vault import presets
from vault.credential import Credential, Kind
from vault.keeper import Keeper

from .prompts import read_secret, read_secrets
from .report import AsJson, fields, report

vault = typer.Typer(help="Keep credentials that the agent can use but never read.")
Host = Annotated[str, typer.Argument(help=f"Such as api.example.org, or a preset: {', '.join(presets.PRESETS)}.")]
Owner = Annotated[str, typer.Option(help="The Telegram id of the person whose credential it is.")]
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "REPORT")


@vault.command()
def add(
    host: Host,
    kind: Annotated[Kind | None, typer.Option("--type", case_sensitive=False, help="[default: bearer]")] = None,
    header: Annotated[str, typer.Option(help="For api-key: the header's name.")] = "X-API-Key",
    user: Annotated[str, typer.Option(help="For basic: the user name.")] = "",
    param: Annotated[str, typer.Option(help="For query: the parameter's name.")] = "key",
    client_id: Annotated[str, typer.Option(help="For oauth2.")] = "",
    token_url: Annotated[str, typer.Option(help="For oauth2: where tokens are refreshed.")] = "",
    upstream: Annotated[str, typer.Option(help="Where the service really is, if not at https://HOST.")] = "",
    path: Annotated[list[str] | None, typer.Option(help="Use it only under this path. Repeatable.")] = None,
    method: Annotated[list[str] | None, typer.Option(help="Use it only for this method. Repeatable.")] = None,
    tier: Annotated[str, typer.Option(help="The lowest tier that may use it.")] = Tier.WRITE_LOCAL,
    grave: Annotated[list[str] | None, typer.Option(help="A write at this path needs a code. Repeatable.")] = None,
    owner: Owner = ADMIN,
    share: Annotated[list[str] | None, typer.Option(help="A Telegram id that may use it too. Repeatable.")] = None,
    annex: Annotated[str, typer.Option("--for", help="mcp-NAME or plugin-NAME, which gets a placeholder.")] = "",
    variable: Annotated[str, typer.Option(help="With --for: the name under which it expects the secret.")] = "",
) -> None:
    """Store a credential, or replace it. The secret is asked for, or read from standard input."""
    keeper, url = open_keeper(), parse_url(host)
    if url.path != "/" or url.query_string:
        raise RefusedError(f"Write the host alone, and narrow it with an option: {host_of(url)} --path {url.path}")
    if annex or variable or kind == Kind.PLACEHOLDER:
        if not (annex and variable) or share or kind not in (None, Kind.PLACEHOLDER):
            raise RefusedError("A placeholder needs both --for and --variable, and takes neither --type nor --share.")
        held = keeper.bound(annex, url, {variable: read_secret(f"{variable} for {host_of(url)}")})
        limits: dict[str, Any] = {"upstream": upstream, "paths": _paths(path), "methods": _methods(method)}
        limits["grave"] = list(dict.fromkeys(held.grave + _paths(grave)))
        keeper.add(replace(held, **{name: value for name, value in limits.items() if value}))
        print(f"Stored. {annex} gets a placeholder, which becomes the secret on the way to {held.host} alone.")
        return
    if (kind == Kind.BASIC and not user) or (kind == Kind.OAUTH2 and not (client_id and token_url)):
        raise RefusedError("The basic type needs --user, and the oauth2 type needs --client-id and --token-url.")
    labels = {Kind.API_KEY: header, Kind.BASIC: user, Kind.QUERY: param, Kind.OAUTH2: client_id}
    given: dict[str, Any] = {"kind": kind, "label": labels.get(kind, ""), "token_url": token_url} if kind else {}
    given |= {"upstream": upstream or str(url)} if upstream or url.scheme == "http" else {}
    given |= {"paths": _paths(path), "methods": _methods(method), "tier": Tier.parse(tier)}
    given |= {"owner": _person(owner), "shared": [_person(each) for each in share or ()]}
    bases = presets.matching(host_of(url)) or [{"host": host_of(url), "kind": Kind.BEARER}]
    entries = [base | given | {"grave": base.get("grave", []) + _paths(grave)} for base in bases]
    secrets = _ask(entries[0]["kind"], host_of(url))
    for credential in [Credential(**entry, **secrets) for entry in entries]:
        keeper.add(credential)
        provider = next((name for name, each in PROVIDERS.items() if each.host == credential.host), "")
        use = f"Name its models as {provider}/MODEL, in RELAY_MODEL or /model."
        print("Stored.", use if provider else f"The agent can now call https://{credential.host}/")


@vault.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show what is stored, without the secrets."""
    held = sorted(open_keeper().credentials().values(), key=lambda each: each.name)
    rows = [fields(each, "host kind label owner shared upstream methods paths tier grave") for each in held]
    report(as_json, rows, map(_describe, held), "The vault is empty. Add a credential: relayctl vault add HOST")


@vault.command()
def share(host: Host, users: Annotated[list[str] | None, typer.Argument()] = None, owner: Owner = ADMIN) -> None:
    """Set who else may use a credential, by Telegram id. With no ids, nobody else may."""
    keeper, shared = open_keeper(), [_person(each) for each in users or ()]
    for name in _hosts(host):
        keeper.add(replace(keeper.get(name, _person(owner)), shared=shared))
    print(f"Shared with {', '.join(shared) or 'nobody'}.")


@vault.command()
def remove(host: Host, owner: Owner = ADMIN) -> None:
    """Delete a credential. That of an MCP server or a plugin has the owner mcp-NAME or plugin-NAME."""
    keeper = open_keeper()
    if not sum(keeper.remove(name, _owner(owner)) for name in _hosts(host)):
        raise RefusedError(f"The vault has no credential of {owner} for that. See `relayctl vault list`.")
    print("Removed.")


@vault.command()
def test(
    host: Annotated[str, typer.Argument(help="A host, and a path if you like: api.example.org/me")],
    owner: Owner = ADMIN,
) -> None:
    """Send one GET with a credential, and say how the service answered."""
    keeper, url = open_keeper(), parse_url(host)
    credential = keeper.get(_hosts(host)[0], _person(owner))
    status = asyncio.run(_status(keeper, url, credential))
    if status in (401, 403):
        raise RefusedError(f"{credential.host} refused the credential (HTTP {status}). Check the secret and --type.")
    if status >= 300:
        raise RefusedError(f"HTTP {status} says nothing of the credential. Try a path that needs it, such as /me.")
    print(f"{credential.host} accepted the request (HTTP {status}).")


@vault.command()
def rotate_key() -> None:
    """Seal everything under a new master key. A generated one is replaced; one of your own is asked for."""
    if master_key.is_generated(Home.from_environment(), "vault"):
        open_keeper().store.rotate()
        print("The vault has a new generated key. Back it up: a copy of the old one no longer opens the store.")
    elif len(key := read_secret("The new master key")) < 16:
        raise RefusedError("Give a master key of at least 16 characters. Nothing was changed.")
    else:
        open_keeper().store.rotate(key.encode())
        print("Done. Now put the new key where the old one is (variable, file or keyring), and restart.")


async def _status(keeper: Keeper, url: URL, credential: Credential) -> int:
    from vault.proxy import Proxy

    async with Proxy(keeper) as proxy, await proxy.send("GET", url, credential, Tier.FULL_ACCESS, {}, None) as reply:
        return reply.status


def _describe(each: Credential) -> str:
    notes = {
        each.kind: each.label or " ",
        "owner": each.owner,
        "shared with": ", ".join(each.shared),
        "at": each.upstream,
        "only": ", ".join([*each.methods, *each.paths, *[each.tier] * (each.tier == Tier.FULL_ACCESS)]),
        "grave paths:": str(len(each.grave) or ""),
    }
    return f"{each.host}: " + "; ".join(f"{name} {value}".strip() for name, value in notes.items() if value)


def _ask(kind: Kind, name: str) -> dict[str, Any]:
    if kind == Kind.OAUTH2:
        refresh_token, client_secret = read_secrets("Refresh token", "Client secret, if there is one")
        return {"secret": refresh_token, "client_secret": client_secret}
    return {"secret": "" if kind == Kind.NONE else read_secret(f"Secret for {name}")}


def open_keeper() -> Keeper:
    return Keeper.open(Home.from_environment())


def _hosts(text: str) -> list[str]:
    name = host_of(parse_url(text))
    return [each["host"] for each in presets.matching(name)] or [name]


def _paths(texts: list[str] | None) -> list[str]:
    return [URL.build(path=f"/{each.strip().lstrip('/')}").raw_path for each in texts or ()]


def _methods(texts: list[str] | None) -> list[str]:
    methods = ",".join(texts or ()).upper().replace(",", " ").split()
    for method in set(methods) - set(METHODS):
        raise RefusedError(f"{method} is not one of the methods {', '.join(METHODS)}.")
    return methods


def _owner(text: str) -> str:
    return text if ANNEX.fullmatch(text) else _person(text)


def _person(text: str) -> str:
    if text.lower() != ADMIN and not text.isdecimal():
        raise RefusedError("Name a person by the numeric Telegram id that `relayctl people list` shows, or as admin.")
    return str(int(text)) if text.isdecimal() else ADMIN
