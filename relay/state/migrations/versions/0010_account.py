"""The accounts' webhooks, rules and chats."""

import sqlalchemy as sa
from alembic import op

revision = "10"
down_revision = "9"


def upgrade() -> None:
    op.create_table(
        "account_webhooks",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("kinds", sa.JSON(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("chats", sa.JSON(), nullable=False),
        sa.Column("problem", sa.Text()),
        sa.Column("told", sa.Boolean()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "account_deliveries",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("webhook", sa.Integer(), nullable=False, index=True),
        sa.Column("event", sa.JSON(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("due", sa.Float(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "account_rules",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("rule", sa.JSON(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "account_firings",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("rule", sa.Integer(), nullable=False),
        sa.Column("account", sa.BigInteger(), nullable=False),
        sa.Column("peer", sa.BigInteger(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
        sa.Column("params", sa.JSON(none_as_null=True)),
    )
    op.create_table(
        "account_chats",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("account", sa.BigInteger(), nullable=False),
        sa.Column("peer", sa.BigInteger(), nullable=False),
        sa.UniqueConstraint("account", "peer"),
        sqlite_autoincrement=True,
    )
