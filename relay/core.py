"""The parts that every feature stands on, joined."""

import asyncio
from typing import Any

import aiohttp

from sidecar import rpc
from sidecar.home import Home

from .alerts import Alerts
from .approvals.cards import Cards
from .character.character import Character
from .gate.gate import Gate
from .gate.known_urls import KnownUrls
from .gate.services import Services
from .gate.way_out import WayOut
from .model.models import Models
from .outbox.courier import Courier
from .outbox.letters import Letters
from .outbox.outbox import Outbox
from .people.access import Access
from .people.moves import Moves
from .people.roster import Roster
from .people.second_factor import SecondFactor
from .people.zones import Zones
from .policy.grants import Grants
from .policy.marks import Marks
from .policy.permits import Permits
from .policy.reasons import Reasons
from .redaction.censor import Censor
from .redaction.personal import PersonalData
from .redaction.redactor import Redactor
from .sandbox.backends import choose
from .sandbox.occupancy import Occupancy
from .sandbox.pool import Sandboxes
from .sandbox.shelves import Shelves
from .settings import Settings
from .state.audit import Audit
from .state.switches import Switches
from .telegram.client import Telegram


class Core:
    def __init__(
        self,
        tasks: asyncio.TaskGroup,
        telegram: Telegram,
        bot: dict[str, Any],
        models: Models,
        vault: aiohttp.ClientSession,
        redactor: Redactor,
    ) -> None:
        self.tasks, self.telegram, self.bot, self.models, self.redactor = tasks, telegram, bot, models, redactor
        self.home: Home = models.home
        self.settings: Settings = models.settings
        self.database = database = models.database
        self.audit = audit = Audit(database, redactor)

        catalogue = rpc.Client(self.home.socket("vault", "catalogue"))
        self.censor, self.letters = Censor(redactor, catalogue), Letters(database)
        self.courier = Courier(telegram, self.letters, self.censor)
        self.outbox = outbox = Outbox(tasks, self.letters, self.courier, audit)

        self.roster, self.switches = Roster(database, self.settings, bot["id"]), Switches(database)
        self.moves = Moves(database, self.roster)
        telegram.account_of = self.moves.real
        self.alerts = Alerts(database, outbox, self.roster)
        self.access, self.zones = Access(self.roster, self.switches), Zones(self.switches)
        self.second_factor = SecondFactor(rpc.Client(self.home.socket("totp", "verify")), self.roster, outbox, audit)
        self.character = Character(self.home, self.switches)
        models.tell, models.usual = outbox.tell, lambda chat: self.character.profile(self.character.chosen(chat)).model

        self.marks, self.grants, self.reasons = Marks(database), Grants(database), Reasons(database)
        self.cards = Cards(database, outbox, audit, self.settings.approval_minutes)
        policy, people = (self.marks, self.grants, self.reasons, self.cards), (self.roster, self.second_factor)
        self.permits = Permits(*policy, *people, PersonalData(), self.censor, outbox, audit)

        self.services, self.known, occupancy = Services(catalogue), KnownUrls(database), Occupancy()
        self.way_out = WayOut(vault, self.services, self.known, self.permits, self.marks, models, audit)
        self.backend = choose(self.home, self.settings)
        self.gate = gate = Gate(self.way_out, occupancy, self.home.folder("relay"))
        self.sandboxes = Sandboxes(tasks, self.backend, gate, occupancy, self.marks, self.settings)
        self.shelves = Shelves(database, self.backend)
        self.sandboxes.preparations.append(self.shelves.stock)
