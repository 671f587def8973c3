"""Memory."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "memories",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
        sa.Column("speaker", sa.Text(), nullable=False),
        sa.Column("sitting", sa.Integer()),
        sa.Column("marks", sa.JSON()),
        sa.Column("removed_at", sa.Float()),
        sqlite_autoincrement=True,
    )
    op.create_index("memories_by_scope", "memories", ["scope", "kind", "at"])
