"""`relayctl backup`."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from relay.upkeep import running, saving
from relay.upkeep.clock import SCHEDULE, read_schedule
from relay.upkeep.restoring import SERVICE_USER, under_compose
from sidecar.backup.keys import Key, Pin
from sidecar.backup.parts import ROOTS
from sidecar.errors import RefusedError
from sidecar.files import replace_file
from sidecar.home import Home

from .passphrase import PassphraseFile, read_passphrase

backup = typer.Typer()


@backup.callback(invoke_without_command=True, no_args_is_help=False)
def now(
    context: typer.Context,
    to: Annotated[Path, typer.Option(help="A file or a folder, or - for standard output.")] = Path(),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file of that name.")] = False,
    passphrase_file: PassphraseFile = None,
) -> None:
    """Write all state to one encrypted file, now or on a schedule."""
    if context.invoked_subcommand:
        return
    home, path = Home.from_environment(), to / saving.file_name("relayctl") if to.is_dir() else to
    if path.exists() and not (overwrite and path.is_file()):
        raise RefusedError(f"{path} exists. Choose another --to, or add --overwrite.")
    _refuse_if_backed_up(home, path)
    running.borrow_variables(home)
    pieces = saving.whole(home, read_passphrase(passphrase_file, new=True))
    if str(to) == "-":
        sys.stdout.buffer.writelines(pieces)
    else:
        saving.write(path, pieces)
        print(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB). Nothing but its passphrase opens it.")


@backup.command()
def schedule(
    folder: Annotated[Path | None, typer.Option(help="By default, backups in the home folder.")] = None,
    hours: Annotated[int, typer.Option(min=1, max=8760, help="Between two backups.")] = 24,
    keep: Annotated[int, typer.Option(min=1, max=1000, help="How many to keep.")] = 7,
    off: Annotated[bool, typer.Option("--off", help="End the schedule. The backups stay.")] = False,
    passphrase_file: PassphraseFile = None,
) -> None:
    """Back up at intervals, starting now. The passphrase is not stored."""
    home = Home.from_environment()
    if off:
        for path in (home.root / SCHEDULE, *(Pin.path(home, name) for name in ROOTS)):
            path.unlink(missing_ok=True)
        print("There are no more scheduled backups.")
        return
    if not (home.root / "relay/relay.db").exists():
        raise RefusedError(f"The relay has not yet run in {home.root}. Start it first, or set RELAY_HOME.")
    if folder and under_compose():
        raise RefusedError("Under Compose, put the folder in BACKUP_FOLDER in .env, and run `docker compose up -d`.")
    _refuse_if_backed_up(home, place := folder.resolve() if folder else home.folder("backups"))
    if not (place.is_dir() and os.access(place, os.W_OK)):
        raise RefusedError(f"{place} is not a folder that you can write. Make it first.")
    key = Key.new(read_passphrase(passphrase_file, new=True))
    for name in ROOTS:
        key.pin(name).keep(home)
    chosen = {"folder": str(place) if folder else "backups", "hours": hours, "keep": keep, "since": time.time()}
    replace_file(home.root / SCHEDULE, json.dumps(chosen).encode())
    if under_compose():
        for path in (place, home.root / SCHEDULE, *(Pin.path(home, name) for name in ("relay", "vault", "totp"))):
            os.chown(path, SERVICE_USER, -1)
    print(f"A backup goes to {place} now and every {hours} hours, while the relay runs. The last {keep} are kept.")


@backup.command()
def status(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show the schedule and its backups."""
    chosen = read_schedule(home := Home.from_environment())
    folder = home.root / ("backups" if under_compose() else chosen.get("folder", "backups"))
    files = [str(path) for path in sorted(folder.glob(f"scheduled-*{saving.ENDING}"))]
    if as_json:
        print(json.dumps({"schedule": chosen or None, "backups": files}))
    else:
        words = "Every {hours} hours, keeping {keep}." if chosen else "No schedule. See `relayctl backup schedule`."
        print(words.format(**chosen), *files, sep="\n")


def _refuse_if_backed_up(home: Home, path: Path) -> None:
    if any(path.resolve().is_relative_to(home.root / root) for roots in ROOTS.values() for root in roots):
        raise RefusedError(f"{path} is among the things that are backed up. Choose a place outside them.")
