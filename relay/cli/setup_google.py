"""`relayctl providers setup google`. Under Compose, ./relayctl runs each half in its own container."""

import asyncio
import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from relay.manage.site import Site
from relay.providers.registry import Provider, Registry
from relay.state.audit import HOST
from sidecar.errors import RefusedError
from vault.consent import ACCESS, CLIENT, DEFAULT, Consent

from .prompts import read_secret, read_secrets
from .vault import open_keeper

setup = typer.Typer()
LANDED = "The address that you landed on"


@setup.command()
def google(
    client: Annotated[str, typer.Argument(help="The OAuth client's JSON file, or - for standard input.")] = "",
    allow: Annotated[
        list[str] | None, typer.Option(help=f"{', '.join(ACCESS)}. Repeatable. At first: {', '.join(DEFAULT)}.")
    ] = None,
    user: Annotated[int | None, typer.Option(min=1, help="Whose account. The admin's by default.")] = None,
    finish: Annotated[bool, typer.Option("--finish", help="Give the address that the link led to.")] = False,
    disconnect: Annotated[bool, typer.Option("--disconnect", help="Revoke and delete its token.")] = False,
    half: Annotated[str, typer.Option(hidden=True)] = "",
) -> None:
    """Store your OAuth client, and connect a Google account. It needs no browser on this machine."""
    begins = not (finish or disconnect)
    if half == "relay":
        return _add_provider(user) if begins else None
    admin = int(os.environ.get("RELAY_ADMIN") or 0) if half else Site.open().roster.admin()
    if not (user or admin):
        raise RefusedError("There is no admin yet. Claim the bot first, or give --user ID.")
    actor, consent = str(user or admin), Consent(keeper := open_keeper())
    if disconnect:
        return print(
            "Deleted,", "and revoked." if asyncio.run(consent.disconnect(actor)) else "but not revoked at Google."
        )
    if begins:
        if client or CLIENT not in keeper.store.entries():
            consent.register(*_client(client))
        if not half:
            _add_provider(user)
        begun = consent.begin(actor, " ".join(allow or ()).replace(",", " ").split())
        print(f"Open this link on any device, to allow {', '.join(begun['access'])}:\n\n{begun['link']}\n")
        print("It ends on a page at 127.0.0.1 that does not load. Copy that page's address.")
    if finish or sys.stdin.isatty():
        allowed = asyncio.run(consent.finish(actor, read_secret(LANDED)))
        return print(f"Connected, with {', '.join(allowed) or 'nothing allowed'}.")
    return print(f"Then give it to: relayctl providers setup google --finish{f' --user {user}' * bool(user)}")


def _client(source: str) -> tuple[str, str]:
    if source in ("", "-") and sys.stdin.isatty():
        words = read_secrets("Client ID", "Client secret")
    else:
        try:
            text = read_secret("") if source in ("", "-") else Path(source).expanduser().read_text("utf-8-sig")
            found = json.loads(text)["installed"] if text.lstrip().startswith("{") else None
            words = [found["client_id"], found["client_secret"]] if found else text.split()
        except OSError as error:
            raise RefusedError(f"Cannot read that file ({error.strerror}).") from error
        except (ValueError, LookupError, TypeError):
            words = []
    if len(words) != 2 or not words[0].endswith(".apps.googleusercontent.com") or not words[1]:
        raise RefusedError(
            "Give the JSON of an OAuth client of the type Desktop app, or its id and its secret on two lines. "
            "docs/google.md says how to make one."
        )
    return words[0], words[1]


def _add_provider(user: int | None) -> None:
    """Whoever may use it already still may."""
    registry = Registry((stored := Site.open()).database)
    provider = registry.all().get("google", Provider("google"))
    registry.set("google", replace(provider, users=sorted({*provider.users, *filter(None, [user])})))
    stored.audit.record("provider added", HOST, provider="google")
