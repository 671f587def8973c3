"""`relayctl providers`."""

import asyncio
import json
import re
from dataclasses import replace
from typing import Annotated

import typer

from relay.manage.site import Site
from relay.policy.decide import Effect
from relay.providers.client import WELL, Client
from relay.providers.registry import Provider, Registry
from relay.state.audit import HOST
from sidecar import contract, rpc
from sidecar.contract import Call
from sidecar.errors import PlainError, RefusedError
from sidecar.home import Home
from sidecar.hosts import parse_url

from . import setup_google, setup_social
from .report import AsJson, fields, report

providers = typer.Typer(help="Sidecars that give the agent a service's actions: Google, social networks, your own.")
setup = typer.Typer(help="Connect an account to one of the built-in providers.", no_args_is_help=True)
providers.add_typer(setup, name="setup")
setup.add_typer(setup_google.setup)
setup.add_typer(setup_social.setup)
TAKEN = ("mcp", "plugin")  # tools of other kinds begin so


@providers.command()
def add(
    name: Annotated[str, typer.Argument(help=f"{', '.join(contract.HOSTS)}, or your own name for one at a URL.")],
    url: Annotated[str, typer.Option(help="Where your own sidecar listens.")] = "",
    user: Annotated[list[int] | None, typer.Option(min=1, help="Who may use it besides the admin. Repeat it.")] = None,
    everyone: Annotated[bool, typer.Option("--everyone", help="All at WRITE_LOCAL and above.")] = False,
    social: Annotated[bool, typer.Option("--social", help="Its services are the persona's alone.")] = False,
) -> None:
    """Add a provider, or change who may use it. The running relay sees it within seconds."""
    if not re.fullmatch(r"[a-z][a-z0-9]{1,19}", name) or name in TAKEN:
        raise RefusedError(f"Name it in 2 to 20 lower-case letters and digits, and not {' or '.join(TAKEN)}.")
    if bool(url) == (name in contract.HOSTS):
        raise RefusedError(f"The built-in ones ({', '.join(contract.HOSTS)}) take no --url. Any other needs one.")
    if url and "://" not in url:
        raise RefusedError("Give the whole URL, such as http://127.0.0.1:3001.")
    provider = Provider(name, url and str(parse_url(url)).rstrip("/"), user or [], everyone, social or name == "social")
    if url:
        print(asyncio.run(_examined(provider)))
    Registry((stored := Site.open()).database).set(name, provider)
    stored.audit.record("provider added", HOST, provider=name)
    print(f"Added {_line(provider)}")


@providers.command("list")
def list_providers(as_json: AsJson = False) -> None:
    """List the providers."""
    added = Registry(Site.open().database).all().values()
    report(
        as_json,
        [fields(each, "name url users everyone social") for each in added],
        map(_line, added),
        "There are none.",
    )


@providers.command()
def remove(name: str) -> None:
    """Remove a provider. Its accounts stay in the vault: see `relayctl vault list`."""
    Registry((stored := Site.open()).database).set(_added(name).name, None)
    stored.audit.record("provider removed", HOST, provider=name)
    print("Removed.")


@providers.command()
def key() -> None:
    """Print the public key by which a sidecar of your own checks approval tokens."""
    print(asyncio.run(rpc.Client(Home.from_environment().socket("vault", "sign")).call("key")))


@providers.command()
def doctor(as_json: AsJson = False) -> None:
    """Check each provider's health and schema."""
    rows = []
    for provider in Registry(Site.open().database).all().values():
        try:
            well, detail = True, asyncio.run(_examined(provider))
        except PlainError as error:
            start = f"Start the relay, and under Compose: docker compose --profile {provider.name} up -d"
            cause = str(error).removesuffix(" See `relayctl providers doctor`.")
            well, detail = False, f"{cause} {f'Is it running at {provider.url}?' if provider.url else start}"
        rows.append({"name": provider.name, "ok": well, "detail": detail})
    lines = (f"{'✓' if each['ok'] else '✗'} {each['name']}: {each['detail']}" for each in rows)
    report(as_json, data := {"ok": all(each["ok"] for each in rows), "checks": rows}, lines, "There are none.")
    raise typer.Exit(0 if data["ok"] else 1)


@providers.command()
def query(
    name: str,
    service: str,
    action: str,
    params: Annotated[str, typer.Argument(help="A JSON object.")] = "{}",
    user: Annotated[int | None, typer.Option(min=1, help="Whose account. The admin's by default.")] = None,
    write: Annotated[bool, typer.Option("--write", help="Approve it, if it changes something.")] = False,
) -> None:
    """Call one action, and print its data as JSON."""
    provider, stored = _added(name), Site.open()
    try:
        given = dict(json.loads(params))
    except (ValueError, TypeError) as error:
        raise RefusedError(f"The parameters must be one JSON object ({error}).") from error
    actor = contract.PERSONA if provider.social else str(user or stored.roster.admin() or "")
    if not actor:
        raise RefusedError("There is no admin yet. Give --user ID.")
    stored.audit.record("provider queried", HOST, provider=name, action=f"{service} {action}", actor=actor)
    print(asyncio.run(_query(provider, Call(actor, name, service, action, given), write)))


async def _query(provider: Provider, call: Call, write: bool) -> str:
    async with Client(Home.from_environment(), provider) as client:
        schema = await client.schema()
        declared = {(service.id, each.id): each for service in schema.services for each in service.actions}
        if not (found := declared.get((call.service, call.action))):
            raise RefusedError(f"There is no such action. It has: {', '.join(map(' '.join, declared))}.")
        if found.effect == Effect.READ:
            reply = await client.read(call)
        else:
            card = (await client.prepare(call)).card if schema.prepares else None
            if not write:
                raise RefusedError(
                    f"{card.text + chr(10) if card else ''}That changes something. Add --write to do it."
                )
            reply = await client.write(replace(call, params=card.params) if card else call)
    return reply.model_dump_json(include={"data", "challenge", "attachments"}, exclude_defaults=True, indent=1)


async def _examined(provider: Provider) -> str:
    async with Client(Home.from_environment(), provider) as client:
        if (state := await client.health()) not in WELL:
            raise RefusedError(f"It says that it is {state!r}.")
        return ", ".join(f"{each.id} has {len(each.actions)} actions" for each in (await client.schema()).services)


def _added(name: str) -> Provider:
    if not (provider := Registry(Site.open().database).all().get(name)):
        raise RefusedError(f"There is no provider {name}. See `relayctl providers list`.")
    return provider


def _line(provider: Provider) -> str:
    users = (
        "the persona"
        if provider.social
        else "everyone"
        if provider.everyone
        else ", ".join(["the admin", *map(str, provider.users)])
    )
    return f"{provider.name} ({provider.url or 'built in'}), for {users}"
