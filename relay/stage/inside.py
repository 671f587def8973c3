"""One command in a new sandbox of this install's kind, with no model, no gate and nobody's files."""

import asyncio
from pathlib import Path

from agent_runner.channel import Stream
from agent_runner.environment import RUNTIMES
from relay.identity import Chat, Person, Turn
from relay.installing import folders
from relay.sandbox.backends import choose
from relay.sandbox.bubblewrap import Bubblewrap
from relay.sandbox.sandbox import Sandbox, Terms
from relay.settings import Settings
from sidecar.errors import SetupError, UnreachableError
from sidecar.home import Home
from sidecar.tiers import Tier

TERMS = Terms(seconds=300, output=30_000, megabytes=1)


async def output_of(command: str, home: Home, settings: Settings) -> str:
    async def refuse(_: Stream) -> None: ...

    backend = choose(home, settings)
    if isinstance(backend, Bubblewrap):
        backend.check()
    sandbox, nobody = Sandbox(), Turn(0, Chat(0), Person(0, Tier.READ_ONLY), 0)
    living = asyncio.create_task(sandbox.live(backend.start("doctor", Tier.READ_ONLY, frozenset()), refuse))
    try:
        result = await sandbox.call("bash", {"command": command}, nobody, TERMS)
    finally:
        sandbox.stop()
        await living
    if result.code != 0:
        raise UnreachableError(f"A command failed in the sandbox: {result.text[-300:]}")
    return result.text


async def installed(home: Home, settings: Settings) -> dict[str, str]:
    """Each runtime's version. Under Compose only a sandbox sees them."""
    if settings.in_containers:
        listed = await output_of(f"shopt -s nullglob; echo {RUNTIMES}/*/*.dist-info", home, settings)
        paths = list(map(Path, listed.split()))
    else:
        paths = list(home.root.glob("runtimes/*/*.dist-info"))
    versions = {
        name: folders.versions(each.name for each in paths if each.parent.name == name).get(package)
        for name, package in folders.PACKAGES.items()
    }
    return {name: version for name, version in versions.items() if version}


async def need_installed(name: str, home: Home, settings: Settings) -> None:
    if name not in await installed(home, settings):
        raise SetupError(f"{name} is not installed. {how_to_install(name, settings)}")


def how_to_install(name: str, settings: Settings) -> str:
    if settings.in_containers:
        return f"Add {name} to SANDBOX_RUNTIMES in .env, and run `docker compose up --build`."
    return f"Run `relayctl runtimes install {name}`."
