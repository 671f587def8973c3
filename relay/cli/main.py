"""The entry point. It loads only the command that was asked for, since some need heavy libraries."""

import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sidecar.errors import EXIT_SETUP, PlainError, SetupError

from .table import COMMANDS, overview

if TYPE_CHECKING:
    import typer

EXIT_USAGE, EXIT_INTERRUPTED = 2, 130


def main() -> None:
    os.umask(0o077)
    if isinstance(sys.stdout, io.TextIOWrapper):  # whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            _run(sys.argv[1:])
        finally:
            sys.stdout.flush()  # here, where a closed pipe can still be caught
    except PlainError as error:
        print(error, file=sys.stderr)
        sys.exit(EXIT_SETUP if isinstance(error, SetupError) else 1)
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def _run(words: list[str]) -> None:
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    if not words or words[0] in ("--help", "-h"):
        print(overview())
        sys.exit(0 if words else EXIT_USAGE)
    if words[0] in ("--version", "-V"):
        print("relayctl", importlib.import_module("importlib.metadata").version("relayctl"))
    elif words[0] not in COMMANDS:
        import difflib

        hint = "".join(f"Did you mean `{each}`? " for each in difflib.get_close_matches(words[0].lower(), COMMANDS, 1))
        print(f"There is no command `{words[0][:40]}`. {hint}`relayctl --help` lists them.", file=sys.stderr)
        sys.exit(EXIT_USAGE)
    else:
        from . import env_file

        env_file.load()
        if words[0] == "account":
            importlib.import_module("relay.cli.account.main").main(words[1:])
        else:
            run_typer("", words[:1], words)


def run_typer(group: str, names: Sequence[str], words: list[str]) -> None:
    typer_app(group, names)(words, prog_name=f"relayctl {group}".strip())


def typer_app(group: str, names: Sequence[str]) -> "typer.Typer":
    """Each name is a module of the group's package, and a function or a Typer app in it."""
    import typer

    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(lambda: None)
    for name in names:
        command = getattr(importlib.import_module(".".join(filter(None, ["relay.cli", group, name]))), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name.replace("_", "-"), no_args_is_help=not command.registered_callback)
        else:
            app.command(name.replace("_", "-"))(command)
    return app
