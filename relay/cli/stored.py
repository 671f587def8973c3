"""The relay's database, opened from the host. The running relay sees a change within a second."""

from dataclasses import dataclass

from relay.people.roster import Roster
from relay.redaction.redactor import Redactor
from relay.settings import Settings
from relay.state.audit import Audit
from relay.state.database import Database
from sidecar.errors import RefusedError
from sidecar.home import Home


@dataclass
class Stored:
    database: Database
    roster: Roster
    audit: Audit
    username: str


def open_stored() -> Stored:
    home = Home.from_environment()
    database = Database(home)
    if not (bot := database.fact("bot")):
        raise RefusedError(f"The relay has not yet run in {home.root}. Start it first, or set RELAY_HOME.")
    roster = Roster(database, Settings.load(home), bot["id"])
    return Stored(database, roster, Audit(database, Redactor()), bot["username"])
