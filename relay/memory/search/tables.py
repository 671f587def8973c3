"""What search derives from `memories`. The FTS5 table `memory_words` and the triggers are in the migration."""

import sqlalchemy as sql

from relay.state.database import metadata

# A place is a sitting's id and, in these low bits, a position in it. So the word index alone, with no join, tells
# which messages are neighbours. A fact or a note is a sitting of one.
POSITION_BITS = 24

unindexed = sql.Table(
    "memory_unindexed",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("scope", sql.Text, nullable=False, index=True),
)
places = sql.Table(
    "memory_places",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("place", sql.Integer, nullable=False, index=True),
)
vectors = sql.Table(
    "memory_vectors",
    metadata,
    sql.Column("serial", sql.Integer, primary_key=True),  # in order of writing, so that a reader can ask what is new
    sql.Column("id", sql.Integer, nullable=False, unique=True),
    sql.Column("scope", sql.Text, nullable=False),
    sql.Column("vector", sql.LargeBinary),  # a signed byte for each dimension; none until it is embedded
    sql.Index("memory_embedded", "scope", sqlite_where=sql.text("vector IS NOT NULL")),
    sql.Index("memory_unembedded", "serial", sqlite_where=sql.text("vector IS NULL")),
    sqlite_autoincrement=True,
)
changes = sql.Table(  # tells the embedding process that its copy of a scope is out of date
    "memory_changes",
    metadata,
    sql.Column("scope", sql.Text, primary_key=True),
    sql.Column("version", sql.Integer, nullable=False),
)
