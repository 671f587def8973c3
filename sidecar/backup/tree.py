"""Folders as records, and back. A workspace is hostile, and changes while it is read.

So each name is opened through its folder's descriptor, no link is followed, and only files, folders and links pass.
"""

import contextlib
import errno
import json
import os
import sqlite3
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..errors import RefusedError

CHUNK, DEEPEST, LONGEST_PATH = 1 << 20, 100, 3000
ENTRY, DATA = b"E", b"D"
AS_THEY_ARE = ("workspaces/", "agent/")  # links are kept there, and no file is taken for a database
CACHES = ("relay/whisper", "relay/embeddings")
PASSING = (*CACHES, "relay/before-*", "*/.snapshot-*", "*-wal", "*-shm", "*-journal", "*/lock", "launcher/*.owner")
OPEN = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY


def entry(kind: str, path: str, **details: Any) -> bytes:
    return ENTRY + json.dumps({"kind": kind, "path": path, **details}).encode()


def pack(home: Path, roots: Iterable[str]) -> Iterator[bytes]:
    """A root may be the owner's own link to another disk."""
    for root in roots:
        if (home / root).exists():
            yield from _opened(home, root, os.open(home / root, OPEN))


def snapshot(database: Path, copy: Path) -> None:
    """A consistent copy, whoever writes meanwhile."""
    source = sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True, timeout=30)
    with contextlib.closing(source), contextlib.closing(sqlite3.connect(copy)) as target:
        source.backup(target)


def _child(home: Path, path: str, folder: int, name: str) -> Iterator[bytes]:
    if not (as_it_is := path.startswith(AS_THEY_ARE)) and any(fnmatchcase(path, each) for each in PASSING):
        return
    try:
        if path.count("/") > DEEPEST or len(os.fsencode(path)) > LONGEST_PATH:
            raise OSError(errno.ENAMETOOLONG, "it lies too deep")
        mode = os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode
        if stat.S_ISLNK(mode) and as_it_is:
            yield entry("link", path, target=os.readlink(name, dir_fd=folder))
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            return
        handle = os.open(name, OPEN | os.O_NOFOLLOW, dir_fd=folder)
    except FileNotFoundError:
        return
    except OSError as error:
        if not path.startswith("workspaces/") or error.errno in (errno.EIO, errno.EMFILE):
            raise
        print(f"Left out {path[:200]!a}: {error.strerror}.", file=sys.stderr)  # an agent must not stop every backup
        return
    yield from _opened(home, path, handle)


def _opened(home: Path, path: str, handle: int) -> Iterator[bytes]:
    try:
        if stat.S_ISDIR(mode := os.fstat(handle).st_mode):
            yield entry("folder", path, mode=mode)
            for name in os.listdir(handle):
                yield from _child(home, f"{path}/{name}", handle, name)
        elif stat.S_ISREG(mode) and not path.startswith(AS_THEY_ARE) and os.pread(handle, 15, 0) == b"SQLite format 3":
            yield from _database(home, path)
        elif stat.S_ISREG(mode):
            yield from _file(path, handle)
    finally:
        os.close(handle)


def _database(home: Path, path: str) -> Iterator[bytes]:
    beside = home / "relay" if path.startswith("relay/") else None  # /tmp may be memory, and this one can be large
    with tempfile.TemporaryDirectory(prefix=".snapshot-", dir=beside) as folder:
        try:
            snapshot(home / path, copy := Path(folder, "copy"))
        except sqlite3.Error as error:
            raise RefusedError(f"Cannot copy {home / path} ({error}). Check the disk.") from error
        file = copy.open("rb")
    with file:
        yield from _file(path, file.fileno())


def _file(path: str, handle: int) -> Iterator[bytes]:
    """No more than it held when it was opened, and without its holes."""
    found, offset = os.fstat(handle), 0
    yield entry("file", path, mode=found.st_mode, size=found.st_size, changed=found.st_mtime_ns)
    while offset < found.st_size:
        try:
            offset = os.lseek(handle, offset, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:
                return
            raise
        if not (data := os.pread(handle, max(0, min(CHUNK, found.st_size - offset)), offset)):
            return
        yield DATA + offset.to_bytes(8) + zlib.compress(data, 1)
        offset += len(data)


def unpack(records: Iterator[bytes], home: Path, roots: Sequence[str]) -> dict[str, Any]:
    """Into a new folder, and only under these roots. Returns the values that came with the files, by name."""
    values, record = {}, next(records, b"")
    while record:
        found, record = json.loads(record[1:]), next(records, b"")
        if found["kind"] == "value":
            values[found["path"]] = found["value"]
            continue
        path, mode = _place(home, found["path"], roots), found.get("mode", 0) & 0o777
        if found["kind"] == "folder":
            path.mkdir()
            path.chmod(mode | 0o700)
        elif found["kind"] == "link":
            if not found["path"].startswith(AS_THEY_ARE) or path.parent == home / "workspaces":
                raise RefusedError(f"The backup has a link at {found['path']!a}, where none belongs.")
            path.symlink_to(found["target"])
        else:
            with path.open("xb") as file:
                while record.startswith(DATA):
                    file.seek(int.from_bytes(record[1:9]))
                    file.write(zlib.decompressobj().decompress(record[9:], CHUNK))
                    record = next(records, b"")
                file.truncate(found["size"])
            path.chmod(mode)
            os.utime(path, ns=(found["changed"], found["changed"]))
    return values


def _place(home: Path, name: str, roots: Sequence[str]) -> Path:
    path, allowed = home / name, any(Path(name).is_relative_to(root) for root in roots)
    if not allowed or ".." in path.parts or path.parent.resolve() != path.parent:
        raise RefusedError(f"The backup names {name[:200]!a}, which lies outside its own folders.")
    path.parent.mkdir(mode=0o700, exist_ok=True)
    return path
