"""`relayctl run`."""

import os
import sys

from relay.sandbox.bubblewrap import Bubblewrap
from relay.telegram import token
from sidecar.errors import RefusedError, SetupError
from sidecar.home import Home

from .prompts import read_secret


def run() -> None:
    """Run the relay in the foreground, with bubblewrap sandboxes."""
    home = Home.from_environment()
    Bubblewrap(home).check()
    if sys.stdin.isatty() and not token.find(home):
        token.keep(home, read_secret("Bot token, from @BotFather in Telegram (it is stored encrypted)"))
    token.require(home)
    if not os.environ.get("ANTHROPIC_API_KEY", "").strip():
        _ask_for_model_key(home)
    os.execv(sys.executable, [sys.executable, "-P", "-m", "relay.supervisor"])


def _ask_for_model_key(home: Home) -> None:
    from vault.credential import model_credential
    from vault.keeper import Keeper

    keeper = Keeper.open(home)
    try:
        keeper.model_key()
    except RefusedError as missing:
        if not sys.stdin.isatty():
            raise SetupError(str(missing)) from missing
        keeper.add(model_credential(read_secret("Anthropic API key (it goes into the vault)")))
