"""`relayctl doctor`."""

import asyncio

import typer

from sidecar.home import Home


def doctor() -> None:
    """Check the settings, the token, the key, the sandbox and every service."""
    from relay.checkup import examine

    if not asyncio.run(examine(Home.from_environment())):
        raise typer.Exit(1)
