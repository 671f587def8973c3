"""Which model each chat has chosen."""

import functools

import sqlalchemy as sql

from relay.identity import Chat
from relay.settings.models import ModelSettings
from relay.state.database import Database, metadata

from .call import Target

model_choices = sql.Table(
    "model_choices",
    metadata,
    sql.Column("chat", sql.BigInteger, primary_key=True),
    sql.Column("topic", sql.BigInteger, primary_key=True),
    sql.Column("name", sql.Text, nullable=False),
    sql.Column("offered", sql.Boolean, nullable=False),  # if so, it lapses when the owner stops offering it
)
CHOSEN = sql.select(model_choices).filter_by(chat=sql.bindparam("to"), topic=sql.bindparam("under"))


class Choices:
    def __init__(self, database: Database, settings: ModelSettings) -> None:
        self._database, self.default = database, settings.model
        self.offered = list(
            dict.fromkeys([settings.model, *settings.models, *settings.fallback_models, settings.utility])
        )
        self.target = functools.cache(functools.partial(Target.named, settings=settings))

    def of(self, chat: Chat, usual: str) -> Target:
        """`usual` is the profile's model, if it has one."""
        row = self._database.run(CHOSEN, to=chat.id, under=chat.topic).first()
        return self.target(row.name if row and (row.name in self.offered or not row.offered) else usual or self.default)

    def choose(self, chat: Chat, name: str, usual: str) -> None:
        """Whoever goes back to the default follows it when the owner changes it."""
        self._database.run(model_choices.delete().filter_by(chat=chat.id, topic=chat.topic))
        if name != (usual or self.default):
            self._database.add(model_choices, chat=chat.id, topic=chat.topic, name=name, offered=name in self.offered)
