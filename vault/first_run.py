"""What set-up may ask of the vault while the first-run window is open. At any other time these are the host's."""

from collections.abc import Callable
from typing import Any

from sidecar.first_run import Window
from sidecar.hosts import parse_url

from .credential import Credential, Kind
from .keeper import WALLET, Keeper


def operations(keeper: Keeper) -> dict[str, Callable[..., Any]]:
    window = Window(keeper.store)

    def add_server(name: str, url: str, secret: str) -> None:
        """The entry is replaced whole, so no stored secret follows it to the new address."""
        kind = Kind.BEARER if secret else Kind.NONE
        keeper.add(Credential(host=name, kind=kind, secret=secret, upstream=str(parse_url(url))))

    def make_wallet(phrase: str | None, testnet: bool, sealer: str) -> None:
        from . import wallet_setup

        wallet_setup.install(keeper, phrase, testnet, sealer)
        window.note(made=keeper.store.entries()[WALLET]["address"], unwritten=phrase is None)

    def wallet() -> dict[str, Any] | None:
        """Only one that was made here. Its words come again until they are written down, so a reload loses none."""
        held, notes = keeper.store.entries().get(WALLET), window.notes()
        if not held or held["address"] != notes.get("made"):
            return None
        return {"address": held["address"], "words": held["words"] if notes["unwritten"] else []}

    def hide_words() -> None:
        window.note(unwritten=False)

    return window.offer(add_server, make_wallet, wallet, hide_words)
