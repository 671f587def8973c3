"""The sidecar's SQLite files, one for each subject."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence

from sidecar.errors import SetupError
from sidecar.home import Home


@contextlib.contextmanager
def transaction(home: Home, name: str, steps: Sequence[str]) -> Iterator[sqlite3.Connection]:
    """On disk when the block ends, or undone. Never await in it. `steps` make the schema: only ever add to them."""
    path = home.folder("ton") / f"{name}.sqlite"
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA synchronous = EXTRA")  # FULL would not sync the journal's removal, which is the commit
        db.execute("BEGIN IMMEDIATE")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > len(steps):
            raise SetupError(f"{path} was written by a newer relayctl. Upgrade again, or restore a backup.")
        for number, step in enumerate(steps[version:], version + 1):
            db.execute(step)
            db.execute(f"PRAGMA user_version = {number}")
        yield db
        db.execute("COMMIT")
