"""Putting a provider's key in the vault, and trying it with a real call."""

import asyncio
import contextlib
import os
import re

from relay.manage import config_file
from relay.model.models import Models
from relay.settings import Settings
from relay.settings.models import split
from relay.state.database import Database
from sidecar import rpc
from sidecar.errors import PlainError, RefusedError, UnreachableError
from sidecar.home import Home
from sidecar.providers import ANTHROPIC, PROVIDERS

from .start import PATIENCE, window

TRIAL_SECONDS = 100  # a local server may have to load the model
ADVICE = re.compile(r"(?<=\.) (Correct|Run|Put|Check (/model|its|ANTHROPIC)).*")  # it is for a running install


def full_name(settings: Settings, provider: str, model: str, url: str) -> str:
    if provider not in PROVIDERS:
        raise RefusedError(f"The provider is one of {', '.join(PROVIDERS)}.")
    if url and not PROVIDERS[provider].upstream:
        raise RefusedError(f"{provider} has its own address. For a server of yours, choose the provider local.")
    if not model and settings.instance(settings.model).provider != provider:
        raise RefusedError(f"Name the model, as {provider} calls it.")
    name = (model if provider == ANTHROPIC and "/" not in model else f"{provider}/{model}") if model else settings.model
    if os.environ.get("RELAY_MODEL") and split(name) != split(settings.instance(settings.model).model):
        raise RefusedError(f"RELAY_MODEL is {settings.model}, which would win. Choose that, or remove it and restart.")
    return name


async def connect(home: Home, database: Database, provider: str, name: str, key: str, url: str) -> None:
    """With no key or address it tries what the vault has. One that it is given stays only if it works."""
    manage, usual = rpc.Client(home.socket("vault", "manage"), PATIENCE), PROVIDERS[provider].upstream
    scopes = (await rpc.Client(home.socket("vault", "catalogue"), PATIENCE).call("list"))["scopes"]
    held = any(each["host"] == PROVIDERS[provider].host for each in scopes)

    async def remove() -> None:
        with contextlib.suppress(RefusedError):
            await manage.call("remove", host=provider)

    if (new := key or url or not held) and usual:
        await window(home, "vault").call("add_server", name=provider, url=url or usual, secret=key)
    elif key:
        await remove()
        await manage.call("add", host=provider, secret=key)
    elif not held:
        raise RefusedError(f"Give your API key for {provider}.")
    try:
        await _try(home, database, name)
        config_file.set_value(home, "model", name)
    except PlainError as error:
        if new:
            await remove()
        raise RefusedError(f"{ADVICE.sub('', str(error))} Nothing was stored.") from error


async def _try(home: Home, database: Database, name: str) -> None:
    settings = Settings.load(home).model_copy(update={"model": name})
    try:
        async with asyncio.timeout(TRIAL_SECONDS), Models(home, database, settings) as models:
            await models.probe(free=False)
    except TimeoutError:
        raise UnreachableError(f"{name} did not answer in {TRIAL_SECONDS} seconds.") from None
