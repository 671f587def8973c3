"""What set-up may ask of totp while the first-run window is open. At any other time these are the host's."""

from collections.abc import Callable
from typing import Any

from sidecar.errors import RefusedError
from sidecar.first_run import Window
from sidecar.sealed import SealedStore

from .seeds import Seeds


def operations(store: SealedStore) -> dict[str, Callable[..., Any]]:
    seeds = Seeds(store)

    def begin(user: int) -> str:
        if seeds.state(user)["enrolled"]:
            raise RefusedError("You have an authenticator already. `relayctl auth setup` on the host replaces it.")
        return seeds.begin_on_host(user)

    return Window(store).offer(begin, seeds.sealer)
