"""`relayctl providers setup google`."""

import typer

setup = typer.Typer()
