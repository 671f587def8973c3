"""`relayctl auth`: enrolling from the host, where the seed passes through neither Telegram nor the relay."""

import sys
from typing import Annotated

import segno
import typer
from yarl import URL

from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.sealed import SealedStore
from totp.seeds import Seeds

auth = typer.Typer(help="Set up or remove a person's authenticator.")
User = Annotated[int | None, typer.Argument(help="A Telegram id. The admin, if left out.", min=1)]


@auth.command()
def setup(user: User = None) -> None:
    """Show a QR code for an authenticator app. This also replaces a lost one, and lifts a lock-out."""
    seeds, number = _seeds(), _or_admin(user)
    uri = seeds.begin_on_host(number)
    segno.make(uri).terminal(compact=True, border=2)
    print(f"Scan this with an authenticator app, or enter the key {URL(uri).query['secret']}")
    if not sys.stdin.isatty():
        print("Then send the bot the six digits that it shows, within 10 minutes.")
        return
    while seeds.state(number)["enrolling"]:
        try:
            if seeds.verify(number, typer.prompt("The six digits that it shows").replace(" ", "")):
                print("The authenticator is set up.")
        except RefusedError as error:
            print(error)


@auth.command()
def disable(user: User = None) -> None:
    """Remove a person's authenticator, without a code."""
    print("Removed." if _seeds().disable_on_host(_or_admin(user)) else "They had none.")


def _seeds() -> Seeds:
    return Seeds(SealedStore(Home.from_environment(), "totp"))


def _or_admin(user: int | None) -> int:
    from .people import admin_id

    return user or admin_id()
