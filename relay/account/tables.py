"""What is stored of the accounts' events. `peer` is Telegram's id for a chat, as that account sees it."""

import sqlalchemy as sql

from relay.state.database import metadata

USER_MODE = "user mode"  # a fact: since when it is on, by the account's id
KINDS = {
    "message_new": "A message came, or was sent from another device.",
    "message_edited": "A message was edited.",
    "message_deleted": "A message was deleted. Outside channels and supergroups, only one seen in the last two days.",
    "message_read": "A chat was read, by the account or by the other side.",
    "reaction": "A message's reactions changed.",
    "chat_action": "Someone joined or left, or a chat got a new title, photo or pin.",
}

webhooks = sql.Table(
    "account_webhooks",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("url", sql.Text, nullable=False),
    sql.Column("kinds", sql.JSON, nullable=False),
    sql.Column("account", sql.Text, nullable=False),  # an alias, or empty for all
    sql.Column("chats", sql.JSON, nullable=False),
    sql.Column("problem", sql.Text),
    sql.Column("told", sql.Boolean),  # the admin knows that it loses events
    sqlite_autoincrement=True,
)
deliveries = sql.Table(
    "account_deliveries",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("webhook", sql.Integer, nullable=False, index=True),
    sql.Column("event", sql.JSON, nullable=False),
    sql.Column("at", sql.Float, nullable=False),
    sql.Column("tries", sql.Integer, nullable=False),
    sql.Column("due", sql.Float, nullable=False),
    sqlite_autoincrement=True,
)
rules = sql.Table(
    "account_rules",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("rule", sql.JSON, nullable=False),
    sqlite_autoincrement=True,
)
firings = sql.Table(
    "account_firings",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("rule", sql.Integer, nullable=False),
    sql.Column("account", sql.BigInteger, nullable=False),
    sql.Column("peer", sql.BigInteger, nullable=False),
    sql.Column("action", sql.Text, nullable=False),
    sql.Column("at", sql.Float, nullable=False),
    sql.Column("params", sql.JSON(none_as_null=True)),  # until it is begun
)
chats = sql.Table(
    "account_chats",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("account", sql.BigInteger, nullable=False),
    sql.Column("peer", sql.BigInteger, nullable=False),
    sql.UniqueConstraint("account", "peer"),
    sqlite_autoincrement=True,
)
