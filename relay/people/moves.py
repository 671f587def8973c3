"""Moving the admin to another Telegram account.

The two accounts swap ids at the edge, where updates come in and calls go out. So all that is kept under the admin's
id, in any service, is the new account's at once, and the lost account is someone else, who is banned.
"""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql

from relay.state.database import Database
from sidecar.errors import RefusedError

from .codes import codes
from .roster import Roster, members

FACT = "moved accounts"
HAVE_IDS = ("from", "chat", "user", "sender_user", "guest_bot_caller_user")
NOT_YET_RUN = "UPDATE inbox SET state = 'done', content = NULL WHERE sender = :of AND state IN ('gated', 'held')"


@dataclass
class Moves:
    database: Database
    roster: Roster

    def __post_init__(self) -> None:
        self.load()

    def load(self) -> None:
        self._real: dict[int, int] = dict(self.database.fact(FACT) or ())
        self._known_as = {real: ours for ours, real in self._real.items()}

    def real(self, ours: int) -> int:
        """The account that stands behind one of our ids."""
        return self._real.get(ours, ours)

    def ours(self, real: int) -> int:
        return self._known_as.get(real, real)

    def incoming(self, part: Any, name: str = "") -> Any:
        """An update, with our ids in it."""
        if not (self._real and isinstance(part, dict)):
            return part
        return {
            key: self.ours(value)
            if key == "id" and name in HAVE_IDS and isinstance(value, int)
            else self.incoming(value, key)
            for key, value in part.items()
        }

    def move_admin_to(self, sender: int) -> None:
        """Whoever had the lost account may have linked others or made codes, so those go too."""
        admin, person = self.roster.admin(), self.roster.find(sender)
        if not admin or (person and person.id != admin):
            raise RefusedError(
                "This account is a person of its own here. On the host, take it off RELAY_ALLOWED_USERS and run "
                f"`relayctl people erase {sender}`, or use another account. Then make a new code."
            )
        self.roster.sign_out(admin)
        self.database.run(members.delete().where(members.c.linked_to == admin))
        self.database.run(codes.delete())
        self.database.run(sql.text(NOT_YET_RUN), of=admin)
        self.roster.note(sender, banned=True, name="the admin's lost account")
        swapped = self._real | {admin: self.real(sender), sender: self.real(admin)}
        self.database.set_fact(FACT, list(swapped.items()))
        self.load()
