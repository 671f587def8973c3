"""The entry point. It loads only the command that was asked for, since some need heavy libraries."""

import importlib
import os
import sys
from collections.abc import Sequence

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
    "ton",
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
    os.umask(0o077)
    try:
        env_file.load()
        if sys.argv[1:2] == ["account"]:
            importlib.import_module("relay.cli.account.main").main(sys.argv[2:])
        else:
            run_typer("", [each for each in COMMANDS if each in sys.argv[1:2]] or COMMANDS, sys.argv[1:])
    except PlainError as error:
        print(error, file=sys.stderr)
        sys.exit(EXIT_SETUP if isinstance(error, SetupError) else 1)


def run_typer(group: str, names: Sequence[str], words: list[str]) -> None:
    """Each name is a module of the group's package, and a function or a Typer app in it."""
    import typer

    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="A self-hosted AI agent for Telegram that you can hand your keys.")(lambda: None)
    for name in names:
        command = getattr(importlib.import_module(".".join(filter(None, ["relay.cli", group, name]))), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name.replace("_", "-"), no_args_is_help=True)
        else:
            app.command(name.replace("_", "-"))(command)
    if not group:  # only so that the help lists it
        app.command("account", help="Your own Telegram account: log in, read, send and manage.")(lambda: None)
    app(words, prog_name=f"relayctl {group}".strip())
