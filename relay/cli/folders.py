"""`relayctl folders`: host folders that appear in a person's sandbox."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from agent_runner.environment import HOST_FOLDERS
from relay.identity import Person
from sidecar import host
from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.tiers import Tier

from .report import AsJson, fields, report

folders = typer.Typer(help="Give a FULL_ACCESS person a folder of the host.")
User = Annotated[int | None, typer.Option(help="A Telegram id. The admin, if left out.", min=1)]


@folders.command()
def add(
    path: Path,
    read_only: Annotated[bool, typer.Option("--read-only", help="It can never be opened for writing.")] = False,
    name: Annotated[str, typer.Option(help=f"Its name under {HOST_FOLDERS}. By default, its own.")] = "",
    user: User = None,
) -> None:
    """Mount a folder. It is read-only until the agent asks, and you approve, that it is opened for a turn."""
    host.need_one()
    home, workspace = Home.from_environment(), _workspace(user)
    path, owner = (
        _seen_by_the_wrapper(path, read_only) if "RELAY_OWN_PATHS" in os.environ else _seen_here(path, home, read_only)
    )
    folder = host.Folder(re.sub(r"[^\w.-]|^\.", "_", name or path.name), str(path), workspace, read_only, owner)
    with host.edit(home) as listed:
        listed.folders = [each for each in listed.folders if (each.path, each.workspace) != (folder.path, workspace)]
        for other in listed.folders:
            _refuse_if_at_odds(folder, other)
        listed.folders.append(folder)
    print(_describe(folder))


@folders.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show every listed folder."""
    listed = host.read(Home.from_environment()).folders
    rows = [fields(each, "name path workspace read_only") for each in listed]
    report(as_json, rows, map(_describe, listed), "No folder is listed.")


@folders.command()
def remove(name: Annotated[str, typer.Argument(help="Its name, or its whole path.")], user: User = None) -> None:
    """Take a folder away. Its files stay as they are."""
    with host.edit(Home.from_environment()) as listed:
        found = [each for each in listed.folders_of(_workspace(user)) if name.rstrip("/") in (each.name, each.path)]
        if not found:
            raise RefusedError("That is not listed. See `relayctl folders list`.")
        listed.folders.remove(found[0])
    print("Removed.")


def _seen_here(path: Path, home: Home, read_only: bool) -> tuple[Path, str]:
    from relay.sandbox.bubblewrap import own_paths

    if not (path := path.expanduser().resolve()).is_dir():
        raise RefusedError(f"{path} is not a folder.")
    host.refuse_if_private(path, own_paths(home))
    if (found := path.stat()).st_uid != os.getuid() and not read_only:
        raise RefusedError(f"{path} is another Unix user's, so new files would not be theirs. Add it with --read-only.")
    return path, f"{found.st_uid}:{found.st_gid}"


def _seen_by_the_wrapper(path: Path, read_only: bool) -> tuple[Path, str]:
    """The launcher's container cannot see the host, so `./relayctl` has looked for it."""
    if not (seen := os.environ["RELAY_FOLDER"]):
        raise RefusedError(f"{path} is not a folder.")
    owner, _, real = seen.partition(" ")
    host.refuse_if_private(Path(real), map(Path, os.environ["RELAY_OWN_PATHS"].splitlines()))
    if owner.startswith("0:") and not read_only:
        raise RefusedError(f"{real} is root's, and no sandbox runs as root. Add it with --read-only.")
    return Path(real), owner


def _refuse_if_at_odds(folder: host.Folder, other: host.Folder) -> None:
    ours, theirs = Path(folder.path), Path(other.path)
    if ours != theirs and (ours.is_relative_to(theirs) or theirs.is_relative_to(ours)):
        # From the outer one, the inner one could be swapped for a link to anywhere.
        raise RefusedError(f"{ours} and the listed {theirs} lie one inside the other. List only one.")
    if folder.workspace == other.workspace and folder.name == other.name:
        raise RefusedError(f"There is a folder called {folder.name} already. Give this one a --name.")
    both_writable = not (folder.read_only or other.read_only)
    if folder.workspace == other.workspace and both_writable and folder.owner != other.owner:
        raise RefusedError(f"A person's writable folders must have one owner, and {theirs} is {other.owner}'s.")


def _workspace(user: int | None) -> str:
    from .people import admin_id

    return Person(user or admin_id(), Tier.FULL_ACCESS).workspace


def _describe(folder: host.Folder) -> str:
    return f"{folder.path} is {HOST_FOLDERS}/{folder.name} for {folder.workspace}" + ", read-only" * folder.read_only
