"""Where the bot token comes from: the environment, or the answer that `relayctl run` was once given."""

import os
import re

from sidecar.errors import SetupError
from sidecar.home import Home

VARIABLE = "TELEGRAM_BOT_TOKEN"


def find(home: Home) -> str:
    if token := os.environ.get(VARIABLE, "").strip():
        return checked(token)
    if (home.root / "bot").exists():
        from sidecar.sealed import SealedStore

        token = SealedStore(home, "bot").entries().get(VARIABLE, "")
    return token


def require(home: Home) -> str:
    if token := find(home):
        return token
    raise SetupError(f"There is no bot token. Get one from @BotFather and put it in {VARIABLE} in .env.")


def keep(home: Home, token: str) -> None:
    from sidecar.sealed import SealedStore

    with SealedStore(home, "bot").edit() as entries:
        entries[VARIABLE] = checked(token)


def checked(token: str) -> str:
    if not re.fullmatch(r"\d+:[\w-]{20,}", token, re.ASCII):
        raise SetupError(f"{VARIABLE} is not a bot token, which looks like 123456:ABC... Copy it from @BotFather.")
    return token
