"""`relayctl run`."""

import os
import sys

from relay.sandbox.backends import native
from relay.setup import start
from relay.telegram import token
from sidecar.errors import RefusedError, SetupError
from sidecar.home import Home
from sidecar.providers import PROVIDERS

from .prompts import read_secret


def run() -> None:
    """Run the relay in the foreground, with bubblewrap sandboxes."""
    home = Home.from_environment()
    native(home).check()
    if not start.is_needed(home):
        if sys.stdin.isatty() and not token.find(home):
            token.keep(home, read_secret("Bot token, from @BotFather in Telegram (it is stored encrypted)"))
        token.require(home)
        if not os.environ.get("ANTHROPIC_API_KEY", "").strip():  # with it, the start is spared these imports
            _require_model_keys(home)
    os.execv(sys.executable, [sys.executable, "-P", "-m", "relay.supervisor"])


def _require_model_keys(home: Home) -> None:
    from relay.settings import Settings

    settings = Settings.load(home)
    needed = {settings.instance(name).provider for name in (settings.model, settings.utility, settings.observer)}
    for provider in sorted(needed):
        _ask_for_key(home, provider)


def _ask_for_key(home: Home, provider: str) -> None:
    from vault.credential import Credential
    from vault.keeper import Keeper
    from vault.models import key_for
    from vault.presets import PRESETS

    keeper = Keeper.open(home)
    try:
        key_for(keeper, provider)
    except RefusedError as missing:
        if not sys.stdin.isatty() or provider not in PROVIDERS or PROVIDERS[provider].upstream:
            raise SetupError(f"{missing} `RELAY_MODEL` chooses the provider.") from missing
        secret = read_secret(f"API key for {provider} (it goes into the vault)")
        keeper.add(Credential(**PRESETS[provider][0], secret=secret))
