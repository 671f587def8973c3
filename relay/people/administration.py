"""What an admin does to people. Each method is both a chat command and a `relayctl people` command."""

import inspect
from collections.abc import Callable

from relay.commands import Command, Request
from relay.identity import Person
from relay.outbox.quoting import inline
from relay.state.audit import HOST, Audit
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .codes import MINUTES, Code, Codes, Kind
from .roster import Roster


class Administration:
    def __init__(self, roster: Roster, codes: Codes, audit: Audit, username: str) -> None:
        self._roster, self._codes, self._audit, self._username = roster, codes, audit, username

    def people(self) -> str:
        """List who is allowed or banned."""
        return "\n".join(map(self._describe, self._roster.everyone())) or "Nobody is allowed yet."

    def invite(self, tier: str) -> str:
        """Make a single-use code that lets someone in at a tier."""
        return self._offer("invite", Tier.parse(tier), f"The person who gets {Tier.parse(tier)} sends")

    def allow(self, user: str, tier: str) -> str:
        """Let a Telegram id in at a tier."""
        self._roster.admit(self._not_admin(_number(user)), Tier.parse(tier))
        return self._describe(_number(user))

    def link(self, user: str) -> str:
        """Make a code that joins a second Telegram account to a person."""
        return self._offer("link", str(self._person(user).id), "The second account sends")

    def tier(self, user: str, tier: str) -> str:
        """Change a person's tier."""
        self._roster.set_tier(self._not_admin(self._person(user).id), Tier.parse(tier))
        return self._describe(_number(user))

    def remove(self, user: str) -> str:
        """Take back an invite or a link. Their files stay."""
        self._person(user)
        self._roster.remove(number := self._not_admin(_number(user)))
        self._codes.withdraw(Code("link", str(number)))
        if self._roster.is_listed(number):
            return f"{number} is back at the default tier. To shut them out, ban them or edit RELAY_ALLOWED_USERS."
        return f"{number} is no longer allowed."

    def ban(self, user: str) -> str:
        """Shut a Telegram id out, and stop its work."""
        self._roster.note(self._not_admin(_number(user)), banned=True)
        return self._describe(_number(user))

    def unban(self, user: str) -> str:
        """Lift a ban."""
        self._roster.note(_number(user), banned=False)
        return self._describe(_number(user))

    def reauth(self, user: str) -> str:
        """Make a person give an authenticator code again."""
        self._roster.sign_out(self._person(user).id)
        return f"{_number(user)} must give a code before the next message, if they have set up /auth."

    def perform(self, name: str, words: list[str], by: int = HOST) -> str:
        reply: str = getattr(self, name)(*words)
        if words:
            self._audit.record(f"people {name}", by, arguments=" ".join(words))
        return reply

    def commands(self) -> list[Command]:
        return [self._command(getattr(self, name)) for name in OPERATIONS]

    def _command(self, method: Callable[..., str]) -> Command:
        parameters = inspect.signature(method).parameters
        usage = " ".join([f"/{method.__name__}", *map(str.upper, parameters)])

        def run(request: Request) -> str:
            if len(request.words) != len(parameters):
                raise RefusedError(f"Write it as {usage}. /people lists the ids; the tiers are {', '.join(Tier)}.")
            return self.perform(method.__name__, request.words, request.person.id)

        return Command(usage, str(method.__doc__), run, topic="people", admin_only=True)

    def _offer(self, kind: Kind, grants: str, who: str) -> str:
        code, minutes = self._codes.issue(kind, grants), MINUTES[kind]
        within = f"{minutes // 60} hours" if minutes > 60 else f"{minutes} minutes"
        return (
            f"{who} `/approve {code}` to @{self._username}, or opens https://t.me/{self._username}?start={code}\n"
            f"It works once, within {within}."
        )

    def _describe(self, sender: int) -> str:
        person, name = self._roster.find(sender), self._roster.name(sender)
        standing = "banned" if self._roster.is_banned(sender) else "not allowed"
        if person:
            standing = person.tier + ", admin" * person.admin + f", linked to {person.id}" * (person.id != sender)
        return f"{sender}{name and ' ' + inline(name)}: {standing}"

    def _person(self, user: str) -> Person:
        if person := self._roster.find(_number(user)):
            return person
        raise RefusedError(f"{_number(user)} is not allowed here. /people, or `relayctl people list`, shows who is.")

    def _not_admin(self, sender: int) -> int:
        if sender == self._roster.admin():
            raise RefusedError(
                "That is the admin. To move to another account, run `relayctl people recover` on the host."
            )
        return sender


OPERATIONS = ("people", "invite", "allow", "link", "tier", "remove", "ban", "unban", "reauth")


def _number(user: str) -> int:
    if user.isdecimal() and len(user) < 19 and int(user):
        return int(user)
    raise RefusedError("Give the numeric Telegram id, as /people or /me shows it. A user name can change hands.")
