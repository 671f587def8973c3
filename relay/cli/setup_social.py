"""`relayctl providers setup x|bluesky|moltbook`."""

import typer

setup = typer.Typer()
