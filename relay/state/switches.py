"""What the admin can change from the chat, with no restart. A chat's own value wins over the general one."""

from typing import Any

import sqlalchemy as sql

from .database import Database, metadata

EVERYWHERE = 0
DEFAULTS: dict[str, Any] = {
    "dm": "allowlist",
    "groups": "allowlist",
    "mention": "on",
    "guest": "off",
    "verbose": "on",
    "rag": "on",
    "work": "running",  # or paused
}

switches = sql.Table(
    "switches",
    metadata,
    sql.Column("chat", sql.BigInteger, primary_key=True),
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("value", sql.JSON, nullable=False),
)
OF_CHAT = (
    sql.select(switches.c.name, switches.c.value)
    .where((switches.c.chat == EVERYWHERE) | (switches.c.chat == sql.bindparam("of")))
    .order_by(switches.c.chat != EVERYWHERE)
)


class Switches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, chat: int = EVERYWHERE) -> dict[str, Any]:
        return DEFAULTS | {row.name: row.value for row in self._database.run(OF_CHAT, of=chat)}

    def set(self, name: str, value: Any, chat: int = EVERYWHERE) -> None:
        self._database.put(switches, chat=chat, name=name, value=value)

    def unset(self, name: str, chat: int = EVERYWHERE) -> None:
        self._database.run(switches.delete().filter_by(chat=chat, name=name))

    def move_group(self, old: int, new: int) -> None:
        """A group that becomes a supergroup gets a new id. All that names the old one follows."""
        with self._database.transaction():
            self.set("workspace", self.workspace(old), old)
            if (home := self.of().get("home")) and home[0] == old:
                self.set("home", [new, home[1]])
            for table in metadata.tables.values():
                if "chat" in table.c:
                    self._database.run(
                        table.update().prefix_with("OR REPLACE").where(table.c.chat == old).values(chat=new)
                    )

    def workspace(self, group: int) -> str:
        return str(self.of(group).get("workspace", f"group{group}"))
