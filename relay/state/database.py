"""One SQLite connection, used from the event loop. No transaction ever spans an `await`.

A commit is on the disk when it returns, which is what makes a power cut lose nothing.
"""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.dialects.sqlite import insert

from sidecar.errors import SetupError
from sidecar.files import move_file
from sidecar.home import Home

MIGRATIONS = Path(__file__).with_name("migrations")
PRAGMAS = (
    "busy_timeout=10000",
    "journal_mode=WAL",
    "synchronous=FULL",
    "secure_delete=ON",
    "journal_size_limit=67108864",
)
UNFINISHED_RESTORE, COPIES = "restore.unfinished", 3
PER_BOT = {"per_bot": True}  # marks a table whose rows mean nothing to another bot

metadata = sql.MetaData()
facts = sql.Table(
    "facts", metadata, sql.Column("name", sql.Text, primary_key=True), sql.Column("value", sql.JSON, nullable=False)
)


class Database:
    def __init__(self, home: Home) -> None:
        if (home.root / UNFINISHED_RESTORE).exists():
            raise SetupError("A restore was cut short. Repeat it: `relayctl restore FILE --replace`.")
        self.path = home.folder("relay") / "relay.db"
        url = sql.URL.create("sqlite", database=str(self.path))
        engine = sql.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sql.NullPool, hide_parameters=True)
        self._in_transaction = False
        try:
            self.connection = engine.connect()
            if not self._raw("PRAGMA page_count").scalar():  # only an empty file takes this
                self._raw("PRAGMA auto_vacuum=INCREMENTAL")
            for pragma in PRAGMAS:
                self._raw(f"PRAGMA {pragma}")
            self._migrate()
        except sql.exc.DatabaseError as error:
            raise SetupError(
                f"Cannot open {self.path} ({error.orig}). Check the disk, or restore the file from a backup."
            ) from error

    def run(self, statement: sql.Executable, /, **parameters: Any) -> sql.CursorResult[Any]:
        return self.connection.execute(statement, parameters)

    def add(self, table: sql.Table, /, **values: Any) -> int:
        return self.run(table.insert(), **values).lastrowid

    def put(self, table: sql.Table, /, **values: Any) -> None:
        """Inserts a row, or changes these columns of the row with the same primary key."""
        self.run(insert(table).values(values).on_conflict_do_update(index_elements=table.primary_key, set_=values))

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """One inside another joins it."""
        if self._in_transaction:
            yield
            return
        self._raw("BEGIN IMMEDIATE")
        self._in_transaction = True
        try:
            yield
            self._raw("COMMIT")
        except BaseException:
            with contextlib.suppress(sql.exc.OperationalError):  # a full disk has rolled back already
                self._raw("ROLLBACK")
            raise
        finally:
            self._in_transaction = False

    def fact(self, name: str) -> Any:
        return self.run(sql.select(facts.c.value).where(facts.c.name == name)).scalar()

    def set_fact(self, name: str, value: Any) -> None:
        self.put(facts, name=name, value=value)

    def close(self) -> None:
        self.connection.close()

    def _raw(self, statement: str) -> sql.CursorResult[Any]:
        return self.connection.exec_driver_sql(statement)

    def _migrate(self) -> None:
        """Alembic is imported only when there is work for it. Revisions are numbered from 1."""
        newest = len(list(MIGRATIONS.glob("versions/*.py")))
        current = self._raw("PRAGMA user_version").scalar_one()
        if current > newest:
            raise SetupError(f"{self.path} was written by a newer relayctl. Upgrade this one.")
        if current < newest:
            from alembic import command, config

            from .migrations import early

            settings = config.Config(attributes={"connection": self.connection})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            with self.transaction():
                if 0 < (current := self._raw("PRAGMA user_version").scalar_one()) < newest:  # or another was first
                    self._keep_copy(current)
                if current == 1:
                    early.complete(self.connection)
                command.upgrade(settings, "head")
                self._raw(f"PRAGMA user_version={newest}")

    def _keep_copy(self, revision: int) -> None:
        from sidecar.backup.tree import snapshot

        try:
            (draft := self.path.with_name("before-draft")).unlink(missing_ok=True)
            snapshot(self.path, draft)
            move_file(draft, copy := self.path.with_name(f"before-migrating-{revision:04}.db"))
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"Cannot copy {self.path} before migrating it ({error}). Check the disk.") from error
        for old in sorted(set(self.path.parent.glob("before-migrating-*.db")) - {copy})[: 1 - COPIES]:
            old.unlink()
