"""`/providers` and `/otp`. A code goes straight to the sidecar, and no model sees it."""

from collections import defaultdict
from dataclasses import dataclass, field

from relay.commands import Command, Request
from relay.outbox.pace import Bucket
from relay.outbox.quoting import inline
from sidecar.errors import PlainError, RefusedError

from .accounts import Accounts
from .client import WELL
from .providers import Providers

CODES_A_MINUTE = 5
NOT_SERVED = (
    "Google is not open to you. It needs the tier WRITE_LOCAL (/tier), and the owner's "
    "`relayctl providers setup google`, then `relayctl providers add google --user {}` or `--everyone`."
)


@dataclass
class ProviderCommands:
    providers: Providers
    _tries: defaultdict[int, Bucket] = field(
        default_factory=lambda: defaultdict(lambda: Bucket(CODES_A_MINUTE, CODES_A_MINUTE / 60))
    )

    def commands(self) -> list[Command]:
        return [
            Command("/providers [connect|disconnect google]", "Your services and accounts.", self._providers, "skills"),
            Command("/otp SERVICE CODE", "Give a service the one-time code that it asked for.", self._otp, "skills"),
        ]

    async def _providers(self, request: Request) -> str:
        accounts, google = Accounts(self.providers.core), self.providers.registry.all().get("google")
        served = bool(google and google.serves(request.person))
        match [each.lower() for each in request.words[:2]]:
            case []:
                return await self._list(request) + (f"\n\n{await accounts.describe(request)}" if served else "")
            case ["connect", "google"] if served:
                return await accounts.connect(request, request.words[2:])
            case ["connect", "google"]:
                raise RefusedError(NOT_SERVED.format(request.person.id))
            case ["disconnect", "google"]:
                return await accounts.disconnect(request)
        raise RefusedError("Write `/providers`, `/providers connect google` or `/providers disconnect google`.")

    async def _list(self, request: Request) -> str:
        person, added = request.person, self.providers.registry.all().values()
        lines = [await self._describe(each.name) for each in added if person.admin or each.serves(person)]
        return "\n".join(lines) or "You have none. The owner adds one with `relayctl providers add` or `setup`."

    async def _describe(self, name: str) -> str:
        if name not in self.providers.connected:
            return f"⚠️ **{name}**: {self.providers.problems.get(name, 'It is starting.')}"
        client, schema = self.providers.connected[name]
        services = ", ".join(f"{each.id} ({len(each.actions)})" for each in schema.services)
        try:
            state = await client.health()
        except PlainError as error:
            return f"⚠️ **{name}**: {error}"
        return f"**{name}**: {services}" if state in WELL else f"⚠️ **{name}** says {inline(state, 40)}"

    async def _otp(self, request: Request) -> str:
        if len(request.words) < 2:
            raise RefusedError("Write it as `/otp SERVICE CODE`.")
        person, service, code = request.person, request.words[0].lower(), "".join(request.words[1:])
        if not self._tries[person.id].spend():
            raise RefusedError(f"That is more than {CODES_A_MINUTE} codes in a minute. Wait a little.")
        for client, schema in list(self.providers.connected.values()):
            asked_by, challenge = self.providers.challenges.get((person.id, service), (client, ""))
            named = next((each.id for each in schema.services if each.id.lower() == service), None)
            if named and asked_by.provider.name == client.provider.name and client.provider.serves(person):
                try:
                    await client.respond(str(person.id), named, challenge, code)
                except RefusedError as error:
                    raise RefusedError(f"{named} did not take it: {inline(str(error))}") from error
                self.providers.challenges.pop((person.id, service), None)
                return f"{named} has taken the code. Tell me to go on."
        raise RefusedError("You have no such service. See /providers.")
