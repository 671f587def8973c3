"""Each person's last refusal or question, for `/why`, and what was done outside a workspace, for `/undo`."""

from relay.identity import Person, Turn
from relay.state.database import Database


class Reasons:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, person: Person, reason: str) -> None:
        self._database.set_fact(f"why {person.id} {person.room}", reason)

    def last(self, person: Person) -> str:
        return (
            self._database.fact(f"why {person.id} {person.room}") or "I have not refused you anything, or had to ask."
        )

    def note_outside(self, turn: Turn, what: str) -> None:
        name = f"outside {turn.person.workspace}"
        self._database.set_fact(name, [*(self._database.fact(name) or [])[-19:], [turn.id, what[:150]]])

    def done_outside(self, person: Person, since_turn: int) -> list[str]:
        return [what for turn, what in self._database.fact(f"outside {person.workspace}") or [] if turn >= since_turn]
