"""Where plugins are stored."""

import sqlalchemy as sql

from relay.state.database import metadata

CHANGED = "plugins changed"  # a fact that counts changes, so that the running relay notices them

plugins = sql.Table(
    "plugins",
    metadata,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("record", sql.JSON, nullable=False),
)
files = sql.Table(
    "plugin_files",
    metadata,
    sql.Column("plugin", sql.Text, primary_key=True),
    sql.Column("path", sql.Text, primary_key=True),
    sql.Column("content", sql.LargeBinary, nullable=False),
    sql.Column("executable", sql.Boolean, nullable=False),
)
