"""The index of memory. Triggers keep it in step with `memories`, whichever process writes there."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"

UNLIST = """
    DELETE FROM memory_words WHERE rowid = (SELECT place FROM memory_places WHERE id = old.id);
    INSERT INTO memory_changes VALUES (old.scope, 1) ON CONFLICT (scope) DO UPDATE SET version = version + 1;
"""
ENQUEUE = "INSERT INTO memory_unindexed VALUES (new.id, new.scope) ON CONFLICT DO NOTHING;"
ERASE = """
    DELETE FROM memory_unindexed WHERE id = old.id;
    DELETE FROM memory_places WHERE id = old.id;
    DELETE FROM memory_vectors WHERE id = old.id;
    INSERT INTO facts VALUES ('memory_erased', 'true') ON CONFLICT (name) DO UPDATE SET value = 'true';
"""


def upgrade() -> None:
    op.create_table(
        "memory_unindexed",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("scope", sa.Text(), nullable=False, index=True),
    )
    op.create_table(
        "memory_places",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("place", sa.Integer(), nullable=False, index=True),
    )
    op.create_table(
        "memory_vectors",
        sa.Column("serial", sa.Integer(), primary_key=True),
        sa.Column("id", sa.Integer(), nullable=False, unique=True),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary()),
        sa.Index("memory_embedded", "scope", sqlite_where=sa.text("vector IS NOT NULL")),
        sa.Index("memory_unembedded", "serial", sqlite_where=sa.text("vector IS NULL")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memory_changes",
        sa.Column("scope", sa.Text(), primary_key=True),
        sa.Column("version", sa.Integer(), nullable=False),
    )
    op.execute("CREATE VIRTUAL TABLE memory_words USING fts5(tokens, tokenize=ascii, detail=none, columnsize=0)")
    op.execute(f"CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN {ENQUEUE} END")
    op.execute(
        "CREATE TRIGGER memory_changed AFTER UPDATE OF marks, removed_at ON memories "
        f"WHEN old.marks IS NOT new.marks OR old.removed_at IS NOT new.removed_at BEGIN {UNLIST} {ENQUEUE} END"
    )
    op.execute(f"CREATE TRIGGER memory_erased AFTER DELETE ON memories BEGIN {UNLIST} {ERASE} END")
    op.execute("INSERT INTO memory_unindexed SELECT id, scope FROM memories")
