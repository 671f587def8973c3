"""What jobs have sent to a chat since its last turn, so that its conversation knows what its user has seen."""

import sqlalchemy as sql

from relay.identity import Chat
from relay.state.database import Database, metadata

MOST_KEPT = 5

news = sql.Table(
    "news",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("chat", sql.BigInteger, nullable=False, index=True),
    sql.Column("topic", sql.BigInteger, nullable=False),
    sql.Column("profile", sql.Text, nullable=False),
    sql.Column("text", sql.Text, nullable=False),
)
WAITING = (
    sql.select(news.c.id, news.c.text)
    .filter_by(chat=sql.bindparam("to"), topic=sql.bindparam("under"), profile=sql.bindparam("who"))
    .order_by(news.c.id)
)


class News:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, chat: Chat, profile: str, text: str) -> None:
        """`text` must hold nothing marked: it enters the conversation unasked."""
        self._database.add(news, chat=chat.id, topic=chat.topic, profile=profile, text=text)
        self.told(list(self.waiting(chat, profile))[:-MOST_KEPT])

    def waiting(self, chat: Chat, profile: str) -> dict[int, str]:
        rows = self._database.run(WAITING, to=chat.id, under=chat.topic, who=profile)
        return {row.id: row.text for row in rows}

    def told(self, numbers: list[int]) -> None:
        if numbers:
            self._database.run(news.delete().where(news.c.id.in_(numbers)))

    def erase(self, chat: Chat) -> None:
        self._database.run(news.delete().filter_by(chat=chat.id, topic=chat.topic))
