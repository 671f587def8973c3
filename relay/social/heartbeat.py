"""The persona's heartbeat. Fetching needs no model, and one is asked only about posts that could be answered."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass

from relay.agent.turns import OUR_FAULT
from relay.core import Core
from relay.jobs.when import DAY
from relay.outbox.quoting import inline
from sidecar.errors import PlainError, RefusedError

from .networks import Networks
from .persona import Persona
from .seen import FEEDS, Seen, as_line
from .tables import posts
from .writes import Writes, tell_admin

log = logging.getLogger(__name__)
LAST, TROUBLES, THINKING = "social heartbeat", "social troubles", "the persona's turn"
MOST_OFFERED, TOLD_AT = 40, 3
OPENING = "A heartbeat. Nobody is waiting, so ask no questions. End with one line on what you did.\n"


@dataclass
class Heartbeat:
    core: Core
    networks: Networks
    seen: Seen
    writes: Writes
    persona: Persona

    def __post_init__(self) -> None:
        self.last: float = self.core.database.fact(LAST) or 0
        self._seconds = 60 * self.core.settings.social_minutes
        # For a service or the turn: its failures in a row, when to try again, and the cause.
        self._troubles: dict[str, tuple[int, float, str]] = self.core.database.fact(TROUBLES) or {}

    def is_due(self) -> bool:
        """Never without a character. `/social` says what is wrong with that."""
        with contextlib.suppress(RefusedError):
            return not 0 <= time.time() - self.last < self._seconds and bool(self.persona.character())
        return False

    def problems(self) -> list[str]:
        return [
            *(f"Social: {name} is failing. {inline(cause)}" for name, (_, _, cause) in self._troubles.items()),
            *(f"Social: {name} has refused replies, so they wait for `/social run`." for name in self.writes.halted()),
        ]

    async def beat(self, forced: bool = False) -> str:
        """A `forced` one also tries what is resting after failures. Returns a report."""
        self.persona.character()
        self.last = time.time()
        self.core.database.set_fact(LAST, self.last)
        if forced:
            self.writes.resume_replies()
        services = self.networks.all()
        for gone in self._troubles.keys() - {*services, THINKING}:
            del self._troubles[gone]
        resting = {name for name, (_, until, _) in self._troubles.items() if until > self.last and not forced}
        fetched = await asyncio.gather(*(self._fetch(each) for each in services if each not in resting))
        accounts, report = dict(filter(None, fetched)), ""
        if THINKING not in resting:
            report = await self._answer(accounts)
        return "\n".join(filter(None, [report, *self.problems()]))

    async def _fetch(self, service: str) -> tuple[str, str] | None:
        """Returns the service, and a line about its account."""
        with self._minding(service):
            try:
                me = await self.networks.me(service)
            except RefusedError:
                if self.seen.has_met(service):
                    raise
                return None  # the owner has no account there
            for feed in FEEDS:
                self.seen.take_in(service, feed, await self.networks.posts(service, feed))
            return service, f"On {service} you are {me.handle}, and a reply takes {me.limit} characters at most."
        return None

    async def _answer(self, accounts: dict[str, str]) -> str:
        if not accounts:
            return "No account could be read. `relayctl providers setup` connects one."
        pending = [each for each in self.seen.pending() if each.service in accounts]
        self.seen.change(capped := list(filter(self.writes.obstacle, pending)), pending=False)
        if not (new := [each for each in pending if each not in capped][:MOST_OFFERED]):
            return (
                "What is new cannot be answered: a cap is reached, or replies are halted."
                if pending
                else f"Nothing is new on {', '.join(accounts)}."
            )
        lines = [*accounts.values(), "New posts:", *(as_line(each.service, each, feed=each.feed) for each in new)]
        self.seen.change(new, offers=posts.c.offers + 1)
        with self._minding(THINKING):
            words = await self.persona.run(OPENING + self.core.redactor.redact("\n".join(lines)), unattended=True)
            self.seen.change(new, pending=False)
            return f"New posts read: {len(new)}." + f" The persona says {inline(words)}" * bool(words)
        return ""

    @contextlib.contextmanager
    def _minding(self, name: str) -> Iterator[None]:
        """Each failure doubles the rest, up to a day. The admin hears once, until it has worked again."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, PlainError):
                log.exception("Social: %s failed.", name)
            cause = str(error) if isinstance(error, PlainError) else OUR_FAULT
            failures = self._troubles.get(name, (0,))[0] + 1
            rest = min(self._seconds * (2 ** min(failures - 1, 20) - 0.5), DAY)
            self._troubles[name] = failures, self.last + rest, cause
            with self.core.database.transaction():
                self.core.database.set_fact(TROUBLES, self._troubles)
                if failures == TOLD_AT:
                    news = f"Social: {name} has failed {failures} times in a row. {inline(cause)}"
                    tell_admin(self.core, f"{news}\nI will try less often. `/social run` tries at once.")
        else:
            if self._troubles.pop(name, None):
                self.core.database.set_fact(TROUBLES, self._troubles)
