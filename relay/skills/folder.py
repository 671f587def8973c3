"""The skills that the owner keeps in `agent/skills`. They need no approval, and an edit needs no restart."""

import contextlib
import functools
import hashlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agent_runner import packing
from sidecar.errors import RefusedError

from .bundle import LARGEST_MAIN, Bundle, Head


@dataclass(frozen=True)
class Owned:
    path: Path
    name: str
    description: str = ""
    fault: str = ""

    def open(self) -> Bundle:
        if self.fault:
            raise RefusedError(self.fault)
        try:
            return Bundle.of(packing.gather(self.path), self.path.name)
        except (OSError, ValueError) as error:
            raise RefusedError(str(error)) from error

    def stamp(self) -> str:
        """Tells an edit without reading the files."""
        return hashlib.sha256(repr(sorted(_versions_under(self.path))).encode()).hexdigest()


def owned(folder: Path) -> list[Owned]:
    """A broken one has a `fault`, and is no reason for a turn to fail."""
    try:
        paths = sorted(each for each in folder.iterdir() if not each.name.startswith((".", "__")))
    except FileNotFoundError:
        return []
    except OSError as error:
        return [Owned(folder, folder.name, fault=f"The folder cannot be read: {error.strerror}.")]
    found: dict[str, Owned] = {}
    for path in paths:
        if skill := _look_at(path):
            if skill.name in found:
                skill = Owned(path, f"{path.name}/", fault=f"Another folder is called {skill.name} too. Rename one.")
            found[skill.name] = skill
    return list(found.values())


def _look_at(path: Path) -> Owned | None:
    try:
        if stat.S_ISLNK(mode := path.lstat().st_mode):
            raise RefusedError("It is a link, which could lead to the relay's secrets. Put a copy in its place.")
        if not stat.S_ISDIR(mode):
            if path.name.lower() == packing.MAIN.lower():
                raise RefusedError("It needs a folder of its own: skills/NAME/SKILL.md.")
            return None
        for main in (each for each in path.iterdir() if each.name.lower() == packing.MAIN.lower()):
            return _read(main, *_version(main))
        raise RefusedError(f"There is no {packing.MAIN} in it.")
    except (OSError, RefusedError) as error:
        return Owned(path, path.name, fault=str(error))


@functools.lru_cache(4096)
def _read(main: Path, mode: int, *version: int) -> Owned:
    try:
        if not stat.S_ISREG(mode):
            raise RefusedError(f"{main.name} is a link, or no file. Put a copy in its place.")
        with main.open("rb") as file:
            head = Head.parse(file.read(LARGEST_MAIN + 1), main.parent.name)
    except RefusedError as error:
        return Owned(main.parent, main.parent.name, fault=str(error))
    return Owned(main.parent, head.name, head.description)


def _versions_under(folder: Path | str) -> Iterator[tuple[str, tuple[int, ...]]]:
    with contextlib.suppress(OSError):  # `open` will say why
        for each in list(os.scandir(folder)):
            if not each.is_dir(follow_symlinks=False):
                yield each.path, _version(each.path)
            elif each.name not in packing.LITTER:
                yield from _versions_under(each.path)


def _version(path: Path | str) -> tuple[int, ...]:
    found = os.lstat(path)
    return found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns
