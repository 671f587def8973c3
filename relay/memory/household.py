"""`/memory household`. It takes two to share: the admin invites, and the member joins."""

from dataclasses import dataclass

from relay.commands import Menu, Request
from relay.identity import Chat, Person
from relay.outbox.quoting import inline
from sidecar.errors import RefusedError

from .desk import Desk, numbers
from .facts import checked, one_line
from .scopes import HOUSEHOLD, INVITED, JOINED, can_share
from .store import KEPT, LIVE

MOST_LISTED, LABEL = 40, 40
ABOUT = "A household shares one memory, such as a shopping list. What is private stays private."
USAGE = (
    "After `/memory household`, write `add TEXT`, `join` or `leave`. The admin also has `invite ID` and `remove ID`."
)
JOIN = [[("Join", "/memory household join")]]


@dataclass
class Household:
    desk: Desk

    async def run(self, request: Request) -> str | Menu:
        person, words = request.person, request.words[1:]
        if not can_share(person):
            raise RefusedError("The household's memory is for listed users, in private, and not for the SOCIAL tier.")
        match [word.lower() for word in words]:
            case []:
                return await self._list(person)
            case ["add", _, *_]:
                await self._add(request, request.text.split(maxsplit=2)[2])
                return await self._list(person)
            case ["done", *chosen] if numbers(chosen):
                entries = self.desk.store.numbered([self.desk.scopes.household(person)], numbers(chosen))
                self.desk.store.remove([each for each in entries if not each.removed_at])
                return await self._list(person)
            case ["join"] if self._may_join(person):
                self._set(person, person.id, JOINED)
                return await self._list(person)
            case ["join"]:
                return await self._list(person)
            case ["leave"] if self.desk.scopes.shares(person):
                self._set(person, person.id, INVITED)
                return "You have left the household. What you shared stays with it."
            case ["invite" | "remove" as change, who] if person.admin and numbers([who]):
                return self._administer(person, change, numbers([who])[0])
        raise RefusedError(USAGE)

    async def _add(self, request: Request, text: str) -> None:
        """One item to a line, and all of them or none."""
        scope, censor = self.desk.scopes.household(request.person), self.desk.core.censor
        if len(lines := [each for each in text.splitlines() if each.strip()]) > MOST_LISTED:
            raise RefusedError(f"Add at most {MOST_LISTED} lines at once.")
        for item in [await checked(each, censor) for each in lines]:
            await self.desk.keep(request, scope, item)

    async def _list(self, person: Person) -> str | Menu:
        desk, roster = self.desk, self.desk.core.roster
        if not desk.scopes.shares(person):
            invitation = f"The admin can invite you with `/memory household invite {person.id}`."
            return Menu(ABOUT, JOIN) if self._may_join(person) else f"{ABOUT} {invitation}"
        members = [
            inline(roster.name(each) or str(each), 30) for each in roster.everyone() if self._state(each) == JOINED
        ]
        entries = desk.store.latest([HOUSEHOLD], KEPT, LIVE, most=MOST_LISTED)[::-1]
        texts = {each.id: one_line(await desk.core.censor.text(each.text)) for each in entries}
        lines = [f"**Household:** {', '.join(members)}", *(f"- {inline(text, 80)}" for text in texts.values())]
        lines += ["- Older ones come up as these go."] * (desk.store.count([HOUSEHOLD], KEPT, LIVE) > MOST_LISTED)
        lines += [
            "\nTap an item to tick it off." * bool(texts) + "\n`/memory household add TEXT` adds one, or just tell me."
        ]
        lines += ["`/memory household invite ID` invites someone from /people."] * person.admin
        buttons = [(f"✓ {text[:LABEL]}", f"/memory household done {number}") for number, text in texts.items()]
        return Menu("\n".join(lines), [buttons[start : start + 2] for start in range(0, len(buttons), 2)])

    def _administer(self, admin: Person, change: str, who: int) -> str:
        member = self.desk.core.roster.find(who)
        if change == "remove":
            self._set(admin, member.id if member else who, "")
            return f"{who} is not in the household now. What they shared stays with it."
        if not (member and can_share(member)):
            raise RefusedError(f"{who} is not a user of this bot, or has the SOCIAL tier. See /people.")
        if self._state(member.id) == JOINED:
            return f"{who} is in the household already."
        self._set(admin, member.id, INVITED)
        self.desk.core.outbox.tell(Chat(member.id), f"The admin invites you to the household. {ABOUT}", JOIN)
        return f"{who} is invited, and shares nothing until they join."

    def _may_join(self, person: Person) -> bool:
        return person.admin or bool(self._state(person.id))

    def _state(self, person: int) -> str:
        return str(self.desk.core.switches.of(person).get(HOUSEHOLD, ""))

    def _set(self, by: Person, member: int, state: str) -> None:
        with self.desk.core.database.transaction():
            self.desk.core.switches.set(HOUSEHOLD, state, member)
            self.desk.core.audit.record("household changed", by.id, member=member, state=state or "removed")
