"""Each chat's model, and what every call cost."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "model_choices",
        sa.Column("chat", sa.BigInteger(), primary_key=True),
        sa.Column("topic", sa.BigInteger(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("offered", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "spending",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("day", sa.Text(), nullable=False, index=True),
        sa.Column("person", sa.BigInteger(), nullable=False),
        sa.Column("turn", sa.Integer()),
        sa.Column("job", sa.Integer()),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("fresh", sa.Integer(), nullable=False),
        sa.Column("cache_read", sa.Integer(), nullable=False),
        sa.Column("cache_write", sa.Integer(), nullable=False),
        sa.Column("output", sa.Integer(), nullable=False),
        sa.Column("dollars", sa.Float(), nullable=False),
    )
