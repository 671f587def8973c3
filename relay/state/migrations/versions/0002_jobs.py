"""Schedules and their runs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "news",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("chat", sa.BigInteger(), nullable=False, index=True),
        sa.Column("topic", sa.BigInteger(), nullable=False),
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
    )
    _work_table(
        "tasks",
        sa.Column("timing", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("due", sa.Float(), index=True),
        sa.Column("waits", sa.Boolean(), nullable=False, index=True),
        sa.Column("met", sa.JSON(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("changed_at", sa.Float(), nullable=False),
    )
    _work_table(
        "runs",
        sa.Column("task", sa.Integer(), index=True),
        sa.Column("due", sa.Float(), nullable=False),
        sa.Column("started_at", sa.Float(), nullable=False),
        sa.Column("given", sa.Text(), nullable=False),
        sa.Column("delivery", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("turn", sa.Integer()),
        sa.Column("conversation", sa.Integer()),
        sa.Column("result", sa.Text()),
        sa.Column("ended_at", sa.Float(), index=True),
    )
    op.add_column("conversations", sa.Column("aside", sa.Boolean()))
    op.add_column("grants", sa.Column("used_on", sa.Integer()))
    op.execute("UPDATE grants SET used_on = strftime('%s', 'now') / 86400")


def _work_table(name: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("person", sa.BigInteger(), nullable=False, index=True),
        sa.Column("chat", sa.BigInteger(), nullable=False),
        sa.Column("topic", sa.BigInteger(), nullable=False),
        sa.Column("work", sa.JSON(), nullable=False),
        *columns,
        sqlite_autoincrement=True,
    )
