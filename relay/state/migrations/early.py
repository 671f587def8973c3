"""The first releases changed revision 0001 in place, so a database at that revision may have an earlier shape."""

import importlib
import time

import sqlalchemy as sql
from alembic.migration import MigrationContext
from alembic.operations import Operations

TABLES = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
INDEXES = "SELECT sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ? AND sql IS NOT NULL"


def complete(connection: sql.Connection) -> None:
    """Makes each table that is missing or differs as 0001 now does, and keeps its rows."""
    run, fillers = connection.exec_driver_sql, {"kind": "'plain'", "at": str(time.time())}
    with sql.create_engine("sqlite://").connect() as model:
        with Operations.context(MigrationContext.configure(model)):
            importlib.import_module(f"{__package__}.versions.0001_first_tables").upgrade()
        for table, definition in model.exec_driver_sql(TABLES).all():
            had, wanted = _columns(connection, table), _columns(model, table)
            if had == wanted:
                continue
            if had:
                run(f"ALTER TABLE {table} RENAME TO earlier")
            run(definition)
            if had:
                values = ", ".join(f'"{name}"' if name in had else fillers.get(name, "NULL") for name in wanted)
                run(f"INSERT INTO {table} SELECT {values} FROM earlier")
                run("DROP TABLE earlier")
            for index in model.exec_driver_sql(INDEXES, (table,)).scalars():
                run(index)


def _columns(connection: sql.Connection, table: str) -> dict[str, str]:
    return {each.name: each.type for each in connection.exec_driver_sql(f"PRAGMA table_info({table})")}
