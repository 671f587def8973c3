"""Each person's last refusal or question, for `/why`."""

from relay.identity import Person
from relay.state.database import Database


class Reasons:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, person: Person, reason: str) -> None:
        self._database.set_fact(f"why {person.id}", reason)

    def last(self, person: Person) -> str:
        return self._database.fact(f"why {person.id}") or "I have not refused you anything, or had to ask."
