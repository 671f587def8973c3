"""The audit log's lasting form: files of JSON lines, each with a hash that covers it and all before it.

An entry first commits to the database, with its event. `seal` then masks its personal data and moves it here. The
database keeps where the chain starts and ends, so cutting either end shows too.
"""

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sidecar.errors import RefusedError
from sidecar.home import Home

from .audit import audit
from .database import Database

FILE_BYTES, MOST_FILES, BATCH = 10 << 20, 20, 2000
HASH_FIELD = b', "hash": "'
NEVER_PERSONAL = ("digest", "nonce")


@dataclass
class Ends:
    first_file: int = 1
    first_hash: str = ""  # of the last entry that was rotated away
    last_file: int = 1
    last_size: int = 0
    last_hash: str = ""


class Chain:
    def __init__(self, home: Home, database: Database, file_bytes: int = FILE_BYTES) -> None:
        self._folder, self._database, self._file_bytes = home.folder("audit"), database, file_bytes

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with (self._folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def seal(self) -> None:
        with self.locked():
            while rows := self._database.run(audit.select().order_by(audit.c.id).limit(BATCH)).all():
                from relay.redaction.presidio import mask

                ends = self._append([_entry(row, mask) for row in rows])
                with self._database.transaction():
                    self._database.set_fact("audit", asdict(ends))
                    self._database.run(audit.delete().where(audit.c.id <= rows[-1].id))
                self._path(ends.first_file - 1).unlink(missing_ok=True)

    def lines(self) -> Iterator[tuple[str, bytes]]:
        """Each with where it stands."""
        ends = self._ends()
        for path in map(self._path, range(ends.first_file, ends.last_file + 1)):
            for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else (), 1):
                yield f"{path.name}, line {number}", line

    def newest(self) -> Iterator[dict[str, Any]]:
        """Every entry, the newest first, those that wait to be sealed too. Only this call reads the database."""
        with self._database.transaction():
            waiting, ends = self._database.run(audit.select().order_by(audit.c.id.desc())).all(), self._ends()

        def entries() -> Iterator[dict[str, Any]]:
            yield from (json.loads(_entry(row, str)) for row in waiting)
            for number in range(ends.last_file, ends.first_file - 1, -1):
                content = path.read_bytes() if (path := self._path(number)).exists() else b""
                try:
                    lines = content[: ends.last_size if number == ends.last_file else None].splitlines()
                    yield from map(json.loads, reversed(lines))
                except ValueError as error:
                    raise RefusedError(
                        f"The audit log is damaged in {path.name}. See `relayctl audit verify`."
                    ) from error

        return entries()

    def verify(self) -> tuple[int, str]:
        """The number of entries and the last hash."""
        count, ends = 0, self._ends()
        previous = ends.first_hash
        for place, line in self.lines():
            count, (previous, expected) = count + 1, _hashed(previous, line.rpartition(HASH_FIELD)[0] + b"}")
            if line != expected:
                raise RefusedError(f"The audit log was changed at or just before {place}.")
        if previous != ends.last_hash:
            raise RefusedError("The audit log's last entries are missing.")
        return count, previous

    def _append(self, entries: list[bytes]) -> Ends:
        ends = self._ends()
        if ends.last_size >= self._file_bytes:
            ends.last_file, ends.last_size = ends.last_file + 1, 0
        if ends.last_file - ends.first_file >= MOST_FILES:
            oldest = self._path(ends.first_file)
            ends.first_hash = oldest.read_bytes().rpartition(HASH_FIELD)[2][:64].decode() if oldest.exists() else ""
            ends.first_file += 1
        with self._path(ends.last_file).open("ab") as file:
            file.truncate(min(ends.last_size, file.tell()))  # what a crash left there is still in the database
            for entry in entries:
                ends.last_hash, line = _hashed(ends.last_hash, entry)
                file.write(line + b"\n")
            file.flush()
            os.fsync(file.fileno())
            ends.last_size = os.fstat(file.fileno()).st_size
        return ends

    def _ends(self) -> Ends:
        return Ends(**self._database.fact("audit") or {})

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:06}.jsonl"


def _entry(row: Any, mask: Callable[[str], str]) -> bytes:
    at = datetime.fromtimestamp(row.at, UTC).isoformat(timespec="milliseconds")
    details = {
        name: mask(value) if isinstance(value, str) and name not in NEVER_PERSONAL else value
        for name, value in row.details.items()
    }
    return json.dumps({"id": row.id, "at": at, "event": row.event, "person": row.person, **details}).encode()


def _hashed(previous: str, entry: bytes) -> tuple[str, bytes]:
    digest = hashlib.sha256(previous.encode() + entry).hexdigest()
    return digest, entry[:-1] + HASH_FIELD + digest.encode() + b'"}'


if __name__ == "__main__":
    os.nice(10)
    Chain(home := Home.from_environment(), Database(home)).seal()
