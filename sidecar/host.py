"""The owner's list of what the agent may touch on the host: folders to mount, and things to restart.

Only `relayctl` writes it. Under Compose it lies in the launcher's volume, out of the relay's reach.
"""

import asyncio
import contextlib
import fcntl
import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .errors import RefusedError, SetupError
from .files import replace_file
from .home import Home
from .restart import RESTARTERS

SYSTEM = ("/boot", "/dev", "/etc", "/proc", "/run", "/sys", "/var/run", "/var/lib/docker")
NO_HOST = "On Kubernetes there is no host, so no host folders and no restarts. They need Compose or `relayctl run`."


@dataclass(frozen=True)
class Folder:
    name: str
    path: str
    workspace: str
    read_only: bool
    owner: str  # uid:gid, which the sandbox runs as, so that files keep their owner


@dataclass
class Listed:
    folders: list[Folder] = field(default_factory=list)
    restartable: dict[str, str] = field(default_factory=dict)  # the kind, by name

    def folders_of(self, workspace: str) -> list[Folder]:
        return [folder for folder in self.folders if folder.workspace == workspace]


def on_kubernetes() -> bool:
    return os.environ.get("RELAY_SANDBOX") == "kubernetes"


def need_one() -> None:
    if on_kubernetes():
        raise RefusedError(NO_HOST)


def read(home: Home) -> Listed:
    if on_kubernetes():
        return Listed()
    path = home.root / "launcher/host.json"
    try:
        stored = json.loads(path.read_bytes())
        return Listed([Folder(**each) for each in stored["folders"]], dict(stored["restartable"]))
    except FileNotFoundError:
        return Listed()
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SetupError(f"{path} is damaged. Restore it, or delete it and add the folders again.") from error


@contextlib.contextmanager
def edit(home: Home) -> Iterator[Listed]:
    need_one()
    with (home.folder("launcher") / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield (listed := read(home))
        replace_file(home.root / "launcher/host.json", json.dumps(asdict(listed), indent=1).encode())


def refuse_if_private(path: Path, private: Iterable[Path]) -> None:
    for each in (*map(Path, SYSTEM), *private):
        if each.is_relative_to(path) or path.is_relative_to(each):
            raise RefusedError(f"{path} overlaps {each}, which holds the system's or relayctl's own files.")


def operations(home: Home) -> dict[str, Callable[..., Any]]:
    """What the relay may ask of this list."""

    def folders(workspace: str) -> list[dict[str, Any]]:
        return [asdict(folder) for folder in read(home).folders_of(workspace)]

    def workspaces() -> list[str]:
        return sorted(each.name for each in home.root.glob("workspaces/*"))

    def restartable() -> list[str]:
        return list(read(home).restartable)

    async def restart(name: str) -> None:
        need_one()
        if not (kind := read(home).restartable.get(name)):
            raise RefusedError(f"{name} is not listed. The owner can list it: `relayctl restartable add`.")
        await asyncio.to_thread(RESTARTERS[kind], name)

    return {each.__name__: each for each in (folders, workspaces, restartable, restart)}
