"""Trouble that only the admin can mend. They hear of each once, across restarts, until it has cleared."""

import logging
from dataclasses import dataclass

from .identity import Chat
from .outbox.outbox import Outbox
from .people.roster import Roster
from .state.database import Database

log = logging.getLogger(__name__)


def open_alerts(database: Database) -> list[str]:
    return [alert["text"] for alert in (database.fact("alerts") or {}).values()]


@dataclass
class Alerts:
    database: Database
    outbox: Outbox
    roster: Roster

    def raise_(self, key: str, text: str) -> None:
        """`text` names the fix. While there is no admin, the first one hears it when it is raised again."""
        alerts, admin = self.database.fact("alerts") or {}, self.roster.admin()
        if (before := alerts.get(key, {})) == (alert := {"text": text, "told": admin}):
            return
        with self.database.transaction():
            self.database.set_fact("alerts", alerts | {key: alert})
            if admin and before.get("told") != admin:
                self.outbox.tell(Chat(admin), text)
        if not before:
            log.warning("%s", text)

    def clear(self, key: str) -> None:
        if (alerts := self.database.fact("alerts") or {}).pop(key, None):
            self.database.set_fact("alerts", alerts)

    def of(self, kind: str) -> set[str]:
        return {key.partition(":")[2] for key in self.database.fact("alerts") or {} if key.startswith(f"{kind}:")}

    def settle(self, kind: str, found: dict[str, str]) -> None:
        """Raises these, and clears every other of their kind."""
        for name in self.of(kind) - found.keys():
            self.clear(f"{kind}:{name}")
        for name, text in found.items():
            self.raise_(f"{kind}:{name}", text)
