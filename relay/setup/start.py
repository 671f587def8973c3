"""Whether a start needs set-up. This is all of set-up that an ordinary start imports."""

import asyncio
import contextlib
import logging
import os
from pathlib import Path

from relay.telegram import token
from sidecar import rpc
from sidecar.errors import UnreachableError
from sidecar.home import Home

log = logging.getLogger(__name__)

KEEPERS, PATIENCE, PAUSE_SECONDS = ("vault", "totp"), 30, 5
SAID = {
    "token": "The token works. Your bot is {token}.",
    "model": "{model} answered.",
    "zone": "The time zone is {zone}.",
    "totp": "The authenticator is set up.",
    "account": "Telegram has sent you a code.",
    "account_code": "Your account is logged in.",
    "wallet": "The wallet is in the vault.",
    "finish": "Everything is saved.",
}


def unfinished(home: Home) -> Path:
    return home.root / "setting-up"


def is_needed(home: Home) -> bool:
    """Not for a home that has run before: its token is only mislaid, as when .env is in another folder."""
    if os.environ.get(token.VARIABLE, "").strip():
        return False
    return unfinished(home).exists() or not (token.find(home) or _has_run(home))


def window(home: Home, service: str) -> rpc.Client:
    return rpc.Client(home.socket(service, "first-run"), PATIENCE)


async def close_windows(home: Home) -> None:
    """Returns only when both are closed for good."""
    for service in KEEPERS:
        while True:
            try:
                await window(home, service).call("close")
                break
            except UnreachableError as error:
                log.error("%s", error)
                await asyncio.sleep(PAUSE_SECONDS)
    unfinished(home).unlink(missing_ok=True)


def _has_run(home: Home) -> bool:
    from relay.state.database import Database

    with contextlib.closing(Database(home)) as database:
        return bool(database.fact("bot"))
