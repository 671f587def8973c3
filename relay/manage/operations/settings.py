"""The settings in `config.toml`. A running relay keeps those that it started with."""

import asyncio
import signal
from typing import Any

from pydantic import Field, SecretStr

from relay.manage import config_file
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.settings import Settings
from relay.state.audit import HOST
from sidecar.errors import RefusedError

ANSWER_SECONDS = 2  # for the answer to get out


class Change(Given):
    name: str
    value: SecretStr = Field(description="As its variable would hold it, or as JSON. Empty for the default.")


@reads
def list_settings(site: Site, _: Given) -> list[dict[str, Any]]:
    """List each setting, where its value comes from, and whether that is `waiting` for a restart."""
    next_start = Settings.load(site.home)
    return [
        {
            **each,
            "text": config_file.as_text(each["value"]),
            "waiting": getattr(next_start, each["name"]) != getattr(site.settings, each["name"]),
        }
        for each in config_file.entries(site.home)
    ]


@writes
def change_setting(site: Site, given: Change) -> str:
    """Change one setting in config.toml. Its comments are kept."""
    return change(site, given.name, given.value.get_secret_value())


@writes
def apply_settings(site: Site, _: Given) -> str:
    """Restart the relay, so that it reads config.toml again. Work under way resumes."""
    Settings.load(site.live.core.home)  # a file that is wrong would keep it down
    asyncio.get_running_loop().call_later(ANSWER_SECONDS, signal.raise_signal, signal.SIGTERM)
    return "The relay is restarting, which signs you out. `relayctl dashboard` prints a new link."


def change(site: Site, typed: str, text: str) -> str:
    """The value is audited only once it is known to be no secret that was pasted in the wrong place."""
    entry = next(each for each in config_file.entries(site.home) if each["name"] == config_file.find(typed))
    if entry["source"] == "environment":
        raise RefusedError(f"{entry['variable']} sets that. Remove it from .env or the environment, and restart.")
    told = config_file.set_value(site.home, entry["name"], text)
    site.audit.record("setting changed", HOST, name=entry["name"], value=text[:200])
    return told
