"""A row for everything that cost tokens or money. Days are those of UTC."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sql

from relay.state.database import Database, metadata

from .reply import Tokens

spending = sql.Table(
    "spending",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("day", sql.Text, nullable=False, index=True),
    sql.Column("person", sql.BigInteger, nullable=False),
    sql.Column("turn", sql.Integer),
    sql.Column("job", sql.Integer),  # the scheduled task
    sql.Column("what", sql.Text, nullable=False),  # a model, or a service such as speech
    sql.Column("fresh", sql.Integer, nullable=False),
    sql.Column("cache_read", sql.Integer, nullable=False),
    sql.Column("cache_write", sql.Integer, nullable=False),
    sql.Column("output", sql.Integer, nullable=False),
    sql.Column("dollars", sql.Float, nullable=False),
)
ADD = spending.insert()
SUMS = (
    sql.func.sum(spending.c.dollars).label("dollars"),
    sql.func.sum(spending.c.fresh + spending.c.cache_read + spending.c.cache_write).label("input"),
    sql.func.sum(spending.c.cache_read).label("cached"),
    sql.func.sum(spending.c.output).label("output"),
)


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def month_start() -> str:
    return f"{today()[:8]}01"


def record(database: Database, person: int, turn: int | None, what: str, tokens: Tokens, dollars: float) -> None:
    """The turn does not wait for the disk: the row survives a kill at once, and a power cut from the next commit."""
    driver: Any = database.connection.connection.driver_connection
    if alone := not driver.in_transaction:
        driver.execute("PRAGMA synchronous=NORMAL")
    try:
        database.run(ADD, day=today(), person=person, turn=turn, what=what, dollars=dollars, **asdict(tokens))
    finally:
        if alone:
            driver.execute("PRAGMA synchronous=FULL")


def assign(database: Database, turn: int, task: int, since: float) -> None:
    day = datetime.fromtimestamp(since, UTC).date().isoformat()
    database.run(spending.update().where(spending.c.day >= day, spending.c.turn == turn).values(job=task))


def totals(database: Database, by: str, since: str, person: int | None = None) -> list[Any]:
    """Rows of `key`, `dollars`, `input`, `cached` and `output`, in the order of their keys."""
    key = spending.c[by]
    query = sql.select(key.label("key"), *SUMS).where(spending.c.day >= since, key.is_not(None))
    if person is not None:
        query = query.where(spending.c.person == person)
    return list(database.run(query.group_by(key).order_by(key)))


def money(dollars: float) -> str:
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


def in_words(row: Any) -> str:
    counts = f", {row.input:,} tokens in ({row.cached:,} cached), {row.output:,} out"
    return money(row.dollars) + counts * bool(row.input or row.output)
