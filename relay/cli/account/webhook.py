"""`relayctl account webhook`."""

import asyncio
import contextlib
import os
import secrets
import time
from typing import Annotated, Any

import sqlalchemy as sql
import typer

from relay.account.tables import KINDS, deliveries, webhooks
from relay.account.webhooks import post, secret_name
from relay.cli.prompts import read_secret
from relay.cli.report import AsJson, fields, report
from relay.manage.site import Site
from relay.signing import PREFIX, key_of, new_secret
from relay.state.audit import HOST
from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.hosts import host_of, parse_url
from sidecar.sealed import SealedStore

from .user_mode import Alias, logged_in

webhook = typer.Typer(help="Post the accounts' events to a URL, signed.")
Number = Annotated[int, typer.Argument(min=1, max=2**31)]


@webhook.command()
def add(
    url: str,
    events: Annotated[str, typer.Option(help="Kinds, with commas between, or all.")] = "message_new",
    account: Alias = "",
    chat: Annotated[list[int] | None, typer.Option(help="Only this chat's, by id. Repeatable.")] = None,
    secret_env: Annotated[str | None, typer.Option(help="A variable that holds the secret.")] = None,
    secret_file: Annotated[typer.FileBinaryRead | None, typer.Option(help="A file that holds it.")] = None,
    secret_stdin: Annotated[bool, typer.Option("--secret-stdin", help="Read it from standard input.")] = False,
) -> None:
    """Add one. Unless you give a secret, one is made and shown once."""
    stored, address, given = Site.open(), parse_url(url), ""
    kinds = list(KINDS) if events == "all" else sorted({each.strip() for each in events.split(",")})
    if unknown := set(kinds) - set(KINDS):
        raise RefusedError(f"There is no event {min(unknown)!r}. See `relayctl account events`.")
    if account:
        logged_in(account)
    if secret_file:
        given = _checked(secret_file.read(1000).decode(errors="replace"))
    elif secret_stdin or secret_env is not None:
        given = _checked(read_secret("Secret") if secret_stdin else os.environ.get(secret_env or "", ""))
    with stored.database.transaction():
        number = stored.database.add(webhooks, url=str(address), kinds=kinds, account=account, chats=chat or [])
        secret = new_secret(Home.from_environment(), secret_name(number), given)
        stored.audit.record("account webhook added", HOST, webhook=number, host=host_of(address))
    print(f"Added webhook {number}. Try it with `relayctl account webhook test {number}`.")
    if not given:
        print(f"Secret, shown only now: {secret}")


@webhook.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show each, with what waits for it."""
    run, rows, lines = Site.open().database.run, [], []
    for each in run(webhooks.select()).all():
        waiting = run(sql.select(sql.func.count()).where(deliveries.c.webhook == each.id)).scalar()
        source = f"{each.account or 'all accounts'}, {' '.join(map(str, each.chats)) or 'all chats'}"
        rows.append(fields(each, "id url kinds account chats") | {"waiting": waiting, "problem": each.problem or ""})
        lines.append(
            f"{each.id}  {each.url}  {','.join(each.kinds)}  {source}  {waiting} waiting. {each.problem or ''}".strip()
        )
    report(as_json, rows, lines, "There is no webhook.")


@webhook.command()
def remove(number: Number) -> None:
    """Remove one, with its secret and all that waits for it."""
    _find(stored := Site.open(), number)
    with stored.database.transaction():
        stored.database.run(webhooks.delete().filter_by(id=number))
        stored.database.run(deliveries.delete().filter_by(webhook=number))
        stored.audit.record("account webhook removed", HOST, webhook=number)
    with SealedStore(Home.from_environment(), "hooks").edit() as entries:
        entries.pop(secret_name(number), None)
    print("Removed.")


@webhook.command()
def test(number: Number) -> None:
    """Post a signed event of the type `test`, once."""
    from relay.gate.way_out import connect

    async def send(home: Home, found: Any) -> None:
        async with connect(home) as vault:
            await post(vault, home, found, {"id": secrets.token_hex(16), "type": "test", "received_at": time.time()})

    asyncio.run(send(Home.from_environment(), _find(Site.open(), number)))
    print("It was taken.")


def _find(stored: Site, number: int) -> Any:
    if not (found := stored.database.run(webhooks.select().filter_by(id=number)).first()):
        raise RefusedError(f"There is no webhook {number}. See `relayctl account webhook list`.")
    return found


def _checked(secret: str) -> str:
    with contextlib.suppress(ValueError):
        if 24 <= len(key_of(secret := secret.strip())) <= 64:
            return secret
    raise RefusedError(f"A secret is 24 to 64 bytes in base64, with or without {PREFIX}: `openssl rand -base64 32`.")
