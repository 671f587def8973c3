"""`relayctl vault`. It edits the sealed store itself, so no socket needs the power to."""

import asyncio
from dataclasses import replace
from typing import Annotated

import typer
from yarl import URL

from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.hosts import host_of, parse_url
from vault.credential import ADMIN, MODEL_HOST, Credential, Kind, model_credential
from vault.keeper import Keeper

from .prompts import read_secret

vault = typer.Typer(help="Keep credentials that the agent can use but never read.")
Host = Annotated[str, typer.Argument(help="Such as api.example.org.", show_default=False)]
Owner = Annotated[str, typer.Option(help="The Telegram id of the person whose credential it is.")]


@vault.command()
def add(
    host: Host,
    kind: Annotated[Kind, typer.Option("--type", case_sensitive=False)] = Kind.BEARER,
    header: Annotated[str, typer.Option(help="For api-key: the header's name.")] = "X-API-Key",
    user: Annotated[str, typer.Option(help="For basic: the user name.")] = "",
    param: Annotated[str, typer.Option(help="For query: the parameter's name.")] = "key",
    upstream: Annotated[str, typer.Option(help="Where the service really is, if not at https://HOST.")] = "",
    owner: Owner = ADMIN,
    share: Annotated[list[str] | None, typer.Option(help="A Telegram id that may use it too. Repeatable.")] = None,
) -> None:
    """Store a credential, or replace it. The secret is asked for, or read from standard input."""
    keeper, url = _keeper(), parse_url(host)
    if url.path != "/" or url.query_string:
        raise RefusedError(f"A credential is for a whole host. Write it as {host_of(url)}.")
    if kind == Kind.BASIC and not user:
        raise RefusedError("The basic type needs a user name: --user NAME.")
    name, people = host_of(url), [_person(each) for each in (owner, *(share or ()))]
    upstream = upstream or (str(url) if url.scheme == "http" else "")
    label = {Kind.API_KEY: header, Kind.BASIC: user, Kind.QUERY: param}.get(kind, "")
    secret = read_secret(f"Secret for {name}")
    if name == MODEL_HOST:
        keeper.add(model_credential(secret, upstream))
        print("Stored the model key. It is used from now on, in place of ANTHROPIC_API_KEY.")
    else:
        keeper.add(Credential(name, kind, secret, label, people[0], people[1:], upstream))
        print(f"Stored. The agent can now call http://relay:8792/{name}/...")


@vault.command("list")
def list_() -> None:
    """Show what is stored, without the secrets."""
    for each in sorted(credentials := _keeper().credentials().values(), key=lambda each: each.name):
        notes = [f"{each.kind} {each.label}".strip(), f"owner {each.owner}"]
        notes += [f"shared with {', '.join(each.shared)}"] * bool(each.shared) + [f"at {each.upstream}"] * bool(
            each.upstream
        )
        print(f"{each.host}: {'; '.join(notes)}")
    if not credentials:
        print("The vault is empty. Add a credential: relayctl vault add HOST")


@vault.command()
def share(host: Host, users: Annotated[list[str] | None, typer.Argument()] = None, owner: Owner = ADMIN) -> None:
    """Set who else may use a credential, by Telegram id. With no ids, nobody else may."""
    keeper, shared = _keeper(), [_person(each) for each in users or ()]
    keeper.add(replace(keeper.get(host_of(parse_url(host)), _person(owner)), shared=shared))
    print(f"Shared with {', '.join(shared) or 'nobody'}.")


@vault.command()
def remove(host: Host, owner: Owner = ADMIN) -> None:
    """Delete a credential."""
    _keeper().remove(host_of(parse_url(host)), _person(owner))
    print("Removed.")


@vault.command()
def test(
    host: Annotated[str, typer.Argument(help="A host, and a path if you like: api.example.org/me")],
    owner: Owner = ADMIN,
) -> None:
    """Send one GET with a credential, and say how the service answered."""
    keeper, url = _keeper(), parse_url(host)
    status = asyncio.run(_status(keeper, url, keeper.get(host_of(url), _person(owner))))
    if status in (401, 403):
        raise RefusedError(f"{host_of(url)} refused the credential (HTTP {status}). Check the secret and --type.")
    if status >= 300:
        raise RefusedError(f"HTTP {status} says nothing of the credential. Try a path that needs it, such as /me.")
    print(f"{host_of(url)} accepted the request (HTTP {status}).")


async def _status(keeper: Keeper, url: URL, credential: Credential) -> int:
    from vault.proxy import Proxy

    async with Proxy(keeper) as proxy, await proxy.send("GET", url, credential, {}) as reply:
        return reply.status


def _keeper() -> Keeper:
    return Keeper.open(Home.from_environment())


def _person(text: str) -> str:
    if text.lower() != ADMIN and not text.isdecimal():
        raise RefusedError("Name a person by the numeric Telegram id that `relayctl people list` shows, or as admin.")
    return str(int(text)) if text.isdecimal() else ADMIN
