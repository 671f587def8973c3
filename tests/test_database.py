import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import relay.account.tables
import relay.app  # noqa: F401  (every feature declares its tables)
from relay.state.database import Database, metadata
from sidecar.errors import SetupError


def test_the_migrations_make_exactly_the_declared_tables(home):
    not_fts5 = {"include_name": lambda name, kind, parents: not (name or "").startswith("memory_words")}
    assert compare_metadata(MigrationContext.configure(Database(home).connection, opts=not_fts5), metadata) == []


def test_a_failure_undoes_the_whole_transaction(home):
    database = Database(home)
    with pytest.raises(ZeroDivisionError), database.transaction():
        with database.transaction():
            database.set_fact("half", "done")
        raise ZeroDivisionError
    assert database.fact("half") is None


def test_a_newer_or_damaged_file_is_refused_and_left_alone(home):
    database = Database(home)
    database.connection.exec_driver_sql("PRAGMA user_version=999")
    database.close()
    with pytest.raises(SetupError, match="newer relayctl"):
        Database(home)
    for path in database.path.parent.iterdir():
        path.unlink()
    database.path.write_text("not a database" * 100)
    with pytest.raises(SetupError, match="restore the file"):
        Database(home)
    assert database.path.read_text() == "not a database" * 100
