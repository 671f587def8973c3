"""The entry point. It loads only the command that was asked for, since some need heavy libraries."""

import importlib
import os
import sys

import typer

from sidecar.errors import EXIT_SETUP, PlainError, SetupError

from . import env_file

COMMANDS = (
    "run",
    "demo",
    "doctor",
    "verify",
    "claim",
    "send",
    "resume",
    "cron",
    "vault",
    "network",
    "providers",
    "folders",
    "restartable",
    "auth",
    "people",
    "memory",
    "skills",
    "mcp",
    "runtimes",
    "hermes",
    "plugin",
    "audit",
    "usage",
)


def main() -> None:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="A self-hosted AI agent for Telegram that you can hand your keys.")(lambda: None)
    for name in [each for each in COMMANDS if each in sys.argv[1:2]] or COMMANDS:
        command = getattr(importlib.import_module(f"relay.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, no_args_is_help=True)
        else:
            app.command()(command)
    os.umask(0o077)
    try:
        env_file.load()
        app(prog_name="relayctl")
    except PlainError as error:
        print(error, file=sys.stderr)
        sys.exit(EXIT_SETUP if isinstance(error, SetupError) else 1)
