"""An installation, as an operation sees it: from the host's shell, or from inside the running relay."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from relay.people.roster import Roster
from relay.redaction.redactor import Redactor
from relay.settings import Settings
from relay.state.audit import Audit
from relay.state.database import Database
from sidecar.errors import CodedError, RefusedError
from sidecar.home import Home

if TYPE_CHECKING:
    from .live import Live


@dataclass(frozen=True)
class Site:
    home: Home
    settings: Settings
    database: Database
    roster: Roster
    audit: Audit
    username: str
    running: "Live | None" = None

    @classmethod
    def open(cls) -> "Site":
        """From the host. The running relay sees a change within a second."""
        home = Home.from_environment()
        database, settings = Database(home), Settings.load(home)
        if not (bot := database.fact("bot")):
            raise RefusedError(f"The relay has not yet run in {home.root}. Start it first, or set RELAY_HOME.")
        roster = Roster(database, settings, bot["id"])
        return cls(home, settings, database, roster, Audit(database, Redactor()), bot["username"])

    @classmethod
    def of(cls, live: "Live") -> "Site":
        core = live.core
        return cls(core.home, core.settings, core.database, core.roster, core.audit, core.bot["username"], live)

    @property
    def live(self) -> "Live":
        if not self.running:
            raise CodedError("unavailable", "Only the running relay can do that: use the dashboard or the API.")
        return self.running
