"""The queue. No model can read it, and only the buttons under an idea's whole text can publish it."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sql

from relay.commands import Menu
from relay.core import Core
from relay.identity import PERSONA, Person
from relay.outbox.quoting import block, inline
from sidecar.errors import PlainError, RefusedError

from .networks import Networks, UnfitError
from .seen import Row
from .tables import ideas
from .writes import Writes

MOST_EACH = 20


@dataclass
class Ideas:
    core: Core
    networks: Networks
    writes: Writes

    async def add(self, person: Person, text: str) -> int:
        await self.networks.refuse_secrets(text)
        if sum(each.person == person.id for each in self.waiting()) >= MOST_EACH:
            raise RefusedError(f"{MOST_EACH} of yours are queued, which is the most. The admin has `/social queue`.")
        return self.core.database.add(ideas, text=text, person=person.id)

    def waiting(self) -> Sequence[Row]:
        return self.core.database.run(ideas.select().filter_by(promoted=False).order_by(ideas.c.id.desc())).all()

    def title(self, idea: Row) -> str:
        others = {PERSONA.id: "the persona", self.core.roster.admin(): "your chat"}
        whose = others.get(idea.person) or inline(self.core.roster.name(idea.person) or str(idea.person))
        return f"**Idea {idea.id}**, from {whose}"

    async def show(self, number: int) -> Menu:
        """Measuring reaches a sidecar but no network, and happens only once the owner has asked for this."""
        idea, services = self._take(ideas.c.id == number), list(self.networks.all())
        await self.networks.refuse_secrets(idea.text)
        faults = await asyncio.gather(*(self._fault(each, idea.text) for each in services))
        fit, token = [each for each, fault in zip(services, faults, strict=True) if not fault], secrets.token_hex(4)
        self.core.database.run(ideas.update().filter_by(id=number).values(token=token, services=fit))
        rows = [[(f"Post on {', '.join(fit)}", f"/social post {token}")]] * bool(fit)
        rows += [[(f"Only {each}", f"/social post {token} {each}") for each in fit[:8]]] * (len(fit) > 1)
        lines = [f"{self.title(idea)}. This exact text would be public:", block(idea.text), *filter(None, faults)]
        return Menu("\n".join(lines), [*rows, [("Drop", f"/social drop {number}")]], own=False)

    def promote(self, token: str, only: Sequence[str]) -> str:
        idea = self._take(ideas.c.token == token)
        chosen = [each for each in idea.services if not only or each in only]
        if not (posting := [each for each in chosen if self.writes.post(idea, each)]):
            return f"Idea {idea.id} has gone there already, or is on its way. See `/social log`."
        self.core.database.run(ideas.update().filter_by(id=idea.id).values(promoted=True))
        self.core.audit.record("idea promoted", self.core.roster.admin() or 0, idea=idea.id, services=posting)
        return f"Posting idea {idea.id} on {', '.join(posting)}."

    def drop(self, number: int) -> str:
        idea = self._take(ideas.c.id == number)
        self.writes.withdraw(number)
        self.core.database.run(ideas.delete().filter_by(id=number))
        return f"Idea {number} is dropped." + " What has been sent stays: see `/social log`." * bool(idea.promoted)

    async def _fault(self, service: str, text: str) -> str:
        try:
            await self.networks.me(service)
            await self.networks.check(service, text)
        except PlainError as error:
            return f"Not on {service}. {error if isinstance(error, UnfitError) else inline(str(error))}"
        return ""

    def _take(self, which: sql.ColumnElement[bool]) -> Row:
        if not (idea := self.core.database.run(ideas.select().where(which)).first()):
            raise RefusedError("There is no such idea, or newer buttons have replaced these. See `/social queue`.")
        return idea
