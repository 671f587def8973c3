"""`relayctl restore`."""

import collections
import time
from typing import IO, Annotated

import typer

from relay.upkeep import restoring, running
from sidecar.backup import parts, stream
from sidecar.backup.keys import Key
from sidecar.errors import RefusedError
from sidecar.home import Home

from .passphrase import PassphraseFile, read_passphrase


def restore(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="A backup, or - for standard input.")],
    replace: Annotated[bool, typer.Option("--replace", help="Set aside what the home holds.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="Stop a running relay first.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only see that it opens and is whole.")] = False,
    passphrase_file: PassphraseFile = None,
    half: Annotated[str, typer.Option(hidden=True)] = "",  # the Compose wrapper makes volumes between the two
) -> None:
    """Bring back all state from a backup."""
    home = Home.from_environment()
    if check:
        print(f"The backup of {_date(_check(file, read_passphrase(passphrase_file)))} is whole.")
        return
    if not stop and running.is_running(home):
        raise RefusedError(f"relayctl is running in {home.root}. Stop it, or add --stop.")
    if not replace and restoring.holds_state(home):
        raise RefusedError("There is state here already. Add --replace, which sets it aside and deletes nothing.")
    try:
        with running.alone(home, "restoring.lock", "Another restore is under way. Wait for it."):
            if half != "commit":
                running.borrow_variables(home)
                made_at = restoring.stage(home, file, read_passphrase(passphrase_file))
                print(f"The backup of {_date(made_at)} is whole.")
            if half == "stage":
                print(
                    *(f"workspace {each.name}" for each in home.root.glob(f"{restoring.STAGED}/workspaces/*")), sep="\n"
                )
                return
            if not half:
                running.stop(home, running.unit(home))
            with running.alone(home):
                kept = restoring.commit(home)
    except OSError as error:
        raise RefusedError(f"The restore stopped: {error}. Check the disk, and repeat it.") from error
    print("Restored. Bans, revoked grants and all else since then are undone, and a wallet spends nothing for a day.")
    if kept:
        print(f"What was here is in {kept}, keys included. Delete it when all is well.")


def _check(file: IO[bytes], passphrase: str) -> int:
    header, made_at, wrapped = stream.read_header(file)
    key = Key.unwrap(wrapped, passphrase)
    for name in parts.ROOTS:
        collections.deque(stream.unseal(key, name, header, file), maxlen=0)
    if file.read(1):
        raise RefusedError(stream.DAMAGED)
    return made_at


def _date(moment: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(moment))
