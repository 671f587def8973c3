"""Which bot the stored messages belong to."""

from typing import Any

from .database import Database, metadata


def adopt(database: Database, bot: dict[str, Any]) -> bool:
    """Another bot's update ids, message ids, cards and codes mean nothing here. Returns whether there was one."""
    with database.transaction():
        former = database.fact("bot")
        if replaced := bool(former and former["id"] != bot["id"]):
            for table in metadata.tables.values():
                if table.info.get("per_bot"):
                    database.run(table.delete())
        if former != bot:
            database.set_fact("bot", bot)
    return replaced
