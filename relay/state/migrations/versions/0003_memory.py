"""Memory. Its archive starts with the conversations that are stored already."""

import json
import re

import sqlalchemy as sa
from alembic import op

from relay.redaction.redactor import Redactor

revision = "3"
down_revision = "2"

# Which words of a marked conversation were its user's own is not stored, so all of them take its marks.
SAID = """
SELECT e.at, e.role, e.content, e.conversation, c.chat, c.topic, nullif(c.person, 0) AS person,
    CASE WHEN c.chat > 0 THEN 'user-' || c.person ELSE coalesce(
        (SELECT json_extract(value, '$') FROM switches WHERE chat = c.chat AND name = 'workspace'), 'group' || c.chat
    ) END AS scope,
    (SELECT nullif(json_group_array(source), '[]') FROM marks WHERE holder = 'conversation ' || c.id) AS marks
FROM entries e JOIN conversations c ON c.id = e.conversation WHERE c.topic >= 0 ORDER BY c.id, e.id
"""
ADD = """
INSERT INTO memories (id, scope, kind, text, at, speaker, sitting, marks, source, person, chat, topic, conversation)
VALUES (:id, :scope, 'message', :text, :at, :speaker, :sitting, :marks, :source, :person, :chat, :topic, :conversation)
"""
NOT_SPOKEN = re.compile(r"\A\[.*\]$|\ANO_REPLY\Z", re.MULTILINE)  # the relay's note above a message, or silence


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
        sa.Column("superseded_by", sa.Integer()),
        sa.Column("source", sa.Text(), nullable=False, server_default="user"),
        sa.Column("person", sa.BigInteger()),
        sa.Column("lasting", sa.Boolean(), nullable=False, server_default="0"),
        sa.Column("chat", sa.BigInteger()),
        sa.Column("topic", sa.BigInteger()),
        sa.Column("conversation", sa.Integer(), index=True),
        sa.Column("unreflected", sa.Boolean()),
        sqlite_autoincrement=True,
    )
    op.create_index("memories_by_scope", "memories", ["scope", "kind", "at"])
    waiting = sa.text("unreflected IS NOT NULL")
    op.create_index("memories_unreflected", "memories", ["chat", "topic"], sqlite_where=waiting)
    _archive_conversations()


def _archive_conversations() -> None:
    connection, redactor = op.get_bind(), Redactor()
    number, sitting, conversation, at = 0, 0, None, 0.0
    for row in connection.execute(sa.text(SAID)):
        blocks, own = json.loads(row.content), row.role == "user"
        words = "".join(each["text"] for each in blocks[: 1 if own else None] if each["type"] == "text")
        if text := redactor.redact(NOT_SPOKEN.sub("", words)).strip():
            number += 1
            if row.conversation != conversation or row.at - at >= 1800:
                sitting = number
            conversation, at = row.conversation, row.at
            who = {"speaker": "user" if own else "assistant", "source": "user" if own else "agent"}
            connection.execute(sa.text(ADD), row._asdict() | who | {"id": number, "text": text, "sitting": sitting})
