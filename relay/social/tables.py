"""The persona's tables, apart from its code, which is loaded only where there is a social provider."""

import sqlalchemy as sql

from relay.state.database import metadata

posts = sql.Table(
    "social_posts",
    metadata,
    sql.Column("service", sql.Text, primary_key=True),
    sql.Column("id", sql.Text, primary_key=True),
    sql.Column("author", sql.Text, nullable=False),
    sql.Column("text", sql.Text, nullable=False),
    sql.Column("own", sql.Boolean, nullable=False),
    sql.Column("fetched_at", sql.Float, nullable=False),
    sql.Column("feed", sql.Text),  # where a heartbeat first met it; none if only a tool has
    sql.Column("pending", sql.Boolean, nullable=False, default=False),
    sql.Column("offers", sql.Integer, nullable=False, default=0),  # the heartbeats that gave it to the model
)
ideas = sql.Table(
    "social_ideas",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("text", sql.Text, nullable=False),
    sql.Column("person", sql.BigInteger, nullable=False),
    sql.Column("token", sql.Text),  # stands only in the buttons under its latest showing
    sql.Column("services", sql.JSON),  # which those buttons offer
    sql.Column("promoted", sql.Boolean, nullable=False, default=False),
    sqlite_autoincrement=True,
)
writes = sql.Table(
    "social_writes",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("service", sql.Text, nullable=False),
    sql.Column("text", sql.Text, nullable=False),
    sql.Column("idea", sql.Integer),  # of a post
    sql.Column("post", sql.Text),  # with `author`, what a reply answers
    sql.Column("author", sql.Text),
    sql.Column("at", sql.Float, nullable=False),
    sql.Column("state", sql.Text, nullable=False, index=True),
    sql.Column("tries", sql.Integer, nullable=False, default=0),
    sql.Column("due", sql.Float, nullable=False, default=0),
    sql.Column("result", sql.Text, nullable=False, default=""),  # the link, or the cause
    sql.UniqueConstraint("service", "post"),
)
