"""Writing a backup: by the owner, who reaches every part, or on the schedule, from the services' sockets."""

import asyncio
import contextlib
import fcntl
import json
import os
import socket
import sys
import time
from base64 import b64decode
from collections.abc import Iterable, Iterator
from pathlib import Path

from relay.settings import Settings
from sidecar import rpc
from sidecar.backup import parts, stream
from sidecar.backup.keys import Key, Pin
from sidecar.errors import PlainError, RefusedError
from sidecar.files import move_file
from sidecar.home import Home

from .clock import read_schedule

ENDING = ".relaybackup"
NOT_ON_KUBERNETES = "A backup cannot reach the volumes on Kubernetes. Snapshot them there."
OF_THIS_MACHINE = ("sandbox", "enable_test_profile")


def file_name(kind: str) -> str:
    return f"{kind}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}{ENDING}"


def whole(home: Home, passphrase: str) -> Iterator[bytes]:
    if not (home.root / "relay/relay.db").exists():
        raise RefusedError(f"The relay has not yet run in {home.root}, so there is nothing to back up.")
    if os.environ.get("RELAY_SANDBOX") == "kubernetes":
        raise RefusedError(NOT_ON_KUBERNETES)
    if os.environ.get("RELAY_SANDBOX") == "docker" and os.geteuid():
        raise RefusedError("This container holds only a part of the state. On the host, run `./relayctl backup`.")
    key = Key.new(passphrase)
    yield (header := stream.new_header(key.wrapped)).encode()
    for name in parts.ROOTS:
        yield from stream.seal(key.pin(name), header, _relays(home) if name == "relay" else parts.records(home, name))


def write(path: Path, pieces: Iterable[bytes]) -> None:
    """A file of that name is always a whole backup."""
    draft = path.with_name(f"{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        move_file(draft, path)
    except OSError as error:
        place = error.filename or path
        raise RefusedError(f"The backup failed at {place} ({error.strerror}). Check that, and the disk.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _relays(home: Home) -> Iterator[bytes]:
    """The audit log's files must end where the database says, so none is written meanwhile."""
    variables = [f"RELAY_{name.upper()}" for name in Settings.model_fields if name not in OF_THIS_MACHINE]
    with (home.folder("audit") / "lock").open("w") as lock:
        if os.geteuid() == 0:
            for each in (home.root / "audit", lock.name):
                os.chown(each, (home.root / "relay").stat().st_uid, -1)
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield from parts.records(home, "relay", *variables)


def _gathered(home: Home, sandbox: str) -> Iterator[bytes]:
    yield (header := stream.new_header((pin := Pin.read(home, "relay")).wrapped)).encode()
    yield from stream.seal(pin, header, _relays(home))
    for name in ("vault", "totp"):
        yield b64decode(asyncio.run(rpc.Client(home.socket(name, "backup"), 30).call("part", header=header)))
    yield from _from_launcher(home, header) if sandbox == "docker" else parts.sealed(home, "launcher", header)


def _from_launcher(home: Home, header: str) -> Iterator[bytes]:
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as answer:
        link.settimeout(600)
        link.connect(str(home.socket("launcher", "backup")))
        link.sendall(header.encode())
        if problem := json.loads(answer.readline() or b'"The launcher stopped."'):
            raise RefusedError(problem)
        try:
            yield from stream.pieces(answer)
        except RefusedError as error:
            raise RefusedError("The launcher could not read the workspaces. Its log says why.") from error


def on_schedule(home: Home) -> None:
    """Older ones go only once the new one is whole."""
    schedule, sandbox = read_schedule(home), Settings.load(home).sandbox
    if sandbox == "kubernetes":
        raise RefusedError(NOT_ON_KUBERNETES)
    folder = home.root / "backups" if sandbox == "docker" else home.root / schedule["folder"]
    for stale in folder.glob(f"scheduled-*{ENDING}.part"):
        stale.unlink()
    write(new := folder / file_name("scheduled"), _gathered(home, sandbox))
    older = sorted(set(folder.glob(f"scheduled-*{ENDING}")) - {new}, reverse=True)
    for path in older[schedule["keep"] - 1 :]:
        path.unlink()


if __name__ == "__main__":
    os.nice(10)
    try:
        on_schedule(Home.from_environment())
    except (PlainError, OSError) as error:
        print(error)
        sys.exit(1)
