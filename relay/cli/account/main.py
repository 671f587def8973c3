"""Finds the command, and turns its outcome into an exit code."""

import difflib
import os
import sys

from relay.cli.main import run_typer
from sidecar.errors import CodedError, PlainError

from . import about, flags, perform
from .commands import GLOBAL, Json, Words, all_commands
from .output import Output, error_body

ALWAYS = ("schema", "capabilities")


def main(words: list[str]) -> None:
    output = Output()
    try:
        code = _run(list(words), output)
    except CodedError as error:
        if not output.op:  # so its flags were not all read
            output.chosen |= {name: True for name in ("json", "results_only") if flags.dashed(name) in words}
        code = output.error(error)
    except PlainError as error:
        if output.op.partition(".")[0] in about.MANAGEMENT:
            raise
        code = output.error(CodedError("setup", str(error)))
    except (KeyboardInterrupt, EOFError):
        code = error_body(CodedError("cancelled", ""))["exit_code"]
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 0
    sys.exit(code)


def _run(words: list[str], output: Output) -> int:
    chosen = output.chosen
    _leading(words, chosen)
    if words and words[0] in about.MANAGEMENT:
        output.op = ".".join(words[:2])
        _check_enabled(output.op, chosen)
        passed = ["--json"] * output.json + ["--help"] * ("help" in chosen) + ["--dry-run"] * ("dry_run" in chosen)
        passed += ["--account", chosen["account"]] if "account" in chosen else []
        run_typer("account", [words[0].replace("-", "_")], words + passed)
    commands = all_commands()
    path: Words = ()
    while words and any(each[: len(path) + 1] == (*path, words[0]) for each in commands):
        path += (words.pop(0),)
        if path not in commands:
            _leading(words, chosen)
    if not (command := commands.get(path)):
        if words:
            known = {each[len(path)] for each in commands if each[: len(path)] == path}
            hint = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(words[0], known, 1))
            raise flags.wrong(f"There is no command {' '.join([*path, words[0][:40]])}.{hint or ' See --help.'}")
        print(about.help_of_group(path, commands))
        return 0 if chosen.get("help") else 2
    output.op = command.op
    given = flags.parse(command, words, chosen)
    if chosen.get("help"):
        print(about.help_for(command))
        return 0
    _check_enabled(command.op, chosen)
    if command.action:
        return perform.perform(command, given, output)
    if command.op == "schema":
        chosen["json"] = True
        return output.result(about.schema(commands, given.get("command", [])))
    if command.op == "capabilities":
        return output.result(about.capabilities(commands, lambda op: _enabled(op, chosen)))
    from . import login

    return login.run(command, given, output)


def _leading(words: list[str], chosen: Json) -> None:
    while words and flags.FLAG.fullmatch(words[0]):
        flags.take(words, GLOBAL, {}, chosen)


def _enabled(op: str, chosen: Json) -> bool:
    """The flag can narrow the variable, but not widen it. An empty flag allows nothing."""
    lists = (os.environ.get("RELAYCTL_ENABLE_COMMANDS") or "*", chosen.get("enable_commands", "*"))
    entries = ([each.strip().removesuffix(".*").replace(" ", ".") for each in one.split(",")] for one in lists)
    return op in ALWAYS or all(any(each == "*" or f"{op}.".startswith(f"{each}.") for each in one) for one in entries)


def _check_enabled(op: str, chosen: Json) -> None:
    if not _enabled(op, chosen):
        raise CodedError("forbidden", f"{op} is not among --enable-commands or RELAYCTL_ENABLE_COMMANDS.")
