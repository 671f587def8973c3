"""Which archived messages the model still sees in its conversation, and so need not be told."""

import sqlalchemy as sql

from relay.identity import Turn
from relay.state.database import Database

from .store import Entry

# The transcript stands above this layer, so its tables are read by name.
SUMMARISED_UNTIL = sql.text("SELECT e.at FROM conversations c JOIN entries e ON e.id = summarised_to WHERE c.id = :of")


def visible_since(database: Database, turn: Turn) -> float:
    return database.run(SUMMARISED_UNTIL, of=turn.conversation).scalar() or 0


def out_of_sight(database: Database, turn: Turn, entries: list[Entry]) -> list[Entry]:
    since = visible_since(database, turn) if entries else 0
    return [each for each in entries if each.conversation != turn.conversation or each.at <= since]
