"""Outside runtimes' sessions."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.create_table(
        "runtime_sessions",
        sa.Column("conversation", sa.Integer(), primary_key=True),
        sa.Column("runtime", sa.Text(), nullable=False),
        sa.Column("session", sa.Text(), nullable=False),
        sa.Column("seen", sa.Integer(), nullable=False),
    )
