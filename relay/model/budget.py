"""The caps on cost. They are checked before each call, against totals that are kept in memory."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sql

from relay.identity import Chat, Person
from relay.settings.models import ModelSettings
from relay.state.database import Database
from sidecar.errors import RefusedError

from . import ledger
from .ledger import money
from .reply import Tokens

WARN_AT = 0.8
# The roster stands above this layer, so its table is read by name.
ADMIN = sql.text("SELECT id FROM members WHERE admin AND bot = :of")
RENEWS = {"daily": "at midnight UTC", "monthly": "on the first of the month"}


class CapError(RefusedError):
    """Nothing is broken: the money for this day or month is spent."""


@dataclass(frozen=True)
class Cap:
    period: str
    person: int | None  # none for everyone together
    limit: float  # 0 for no cap
    spent: float

    @property
    def title(self) -> str:
        return f"{'The bot’s' if self.person is None else 'Your'} {self.period} spending cap of {money(self.limit)}"

    @property
    def remedy(self) -> str:
        setting = f"RELAY_{'USER_' * (self.person is not None)}{self.period.upper()}_DOLLARS"
        return f"It renews {RENEWS[self.period]}, and the owner can raise `{setting}`."


class Budget:
    def __init__(self, database: Database, settings: ModelSettings, tell: Callable[[Chat, str], None]) -> None:
        self._database, self._settings, self._tell = database, settings, tell
        self._day = ""
        self._spent: defaultdict[tuple[str, int | None], float] = defaultdict(float)

    def caps(self, person: Person) -> list[Cap]:
        """The admin pays the bill, so only the caps on the whole bind them."""
        self._turn_the_day()
        settings = self._settings
        limits: list[tuple[str, int | None, float]] = [
            ("monthly", None, settings.monthly_dollars),
            ("monthly", person.id, 0 if person.admin else settings.user_monthly_dollars),
            ("daily", None, settings.daily_dollars),
            ("daily", person.id, 0 if person.admin else settings.user_daily_dollars),
        ]
        return [Cap(period, whose, limit, self._spent[period, whose]) for period, whose, limit in limits]

    def check(self, person: Person, dollars: float = 0) -> None:
        """`dollars` is the cost, where that is known beforehand."""
        for cap in self.caps(person):
            if cap.limit and (cap.spent >= cap.limit or cap.spent + dollars > cap.limit):
                state = "is reached" if cap.spent >= cap.limit else f"leaves no room for {money(dollars)} more"
                raise CapError(f"{cap.title} {state}. {cap.remedy} Commands such as /usage still work.")

    def spend(self, person: Person, turn: int | None, what: str, tokens: Tokens, dollars: float) -> None:
        """Only the call that crosses the line warns, so there is one warning in a period, across restarts too."""
        caps = self.caps(person)
        ledger.record(self._database, person.id, turn, what, tokens, dollars)
        for cap in caps:
            self._spent[cap.period, cap.person] += dollars
            if cap.spent < cap.limit * WARN_AT <= cap.spent + dollars and (chat := cap.person or self._admin()):
                self._tell(Chat(chat), f"{cap.title} is near: {money(cap.spent + dollars)} is spent. {cap.remedy}")

    def _admin(self) -> int | None:
        bot = self._database.fact("bot")
        return self._database.run(ADMIN, of=bot["id"]).scalar() if bot else None

    def _turn_the_day(self) -> None:
        if (day := ledger.today()) == self._day:
            return
        self._spent.clear()
        for period, since in (("daily", day), ("monthly", ledger.month_start())):
            for row in ledger.totals(self._database, "person", since):
                self._spent[period, row.key] = row.dollars
                self._spent[period, None] += row.dollars
        self._day = day
