"""All that the rest of the relay asks of a model. Each call is checked against the caps, and then counted."""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from relay.commands import Command
from relay.identity import Chat, Person, Turn
from relay.settings import Settings
from relay.state.database import Database
from sidecar.errors import RefusedError, UnreachableError
from sidecar.home import Home
from sidecar.providers import ANTHROPIC
from sidecar.tiers import Tier

from .budget import Budget, Cap
from .call import CHARACTERS_A_TOKEN, Call, Target
from .chain import Chain
from .choices import Choices
from .client import Client
from .commands import ModelCommands
from .failures import BadRequestError
from .reply import Block, Json, Reply, Tokens

RETRIES = 5
STRUCTURED_TOKENS = 1000  # a model may think before it answers
BLIND = "The utility model cannot see pictures. The owner can set `RELAY_UTILITY_MODEL` to one that can."


@dataclass
class Models:
    home: Home
    database: Database
    settings: Settings
    tell: Callable[[Chat, str], None] = lambda chat, text: None
    usual: Callable[[Chat], str] = lambda chat: ""  # the model of the profile that it has chosen

    def __post_init__(self) -> None:
        self._client, self._chain = Client(self.home.socket("vault", "model")), Chain()
        self.unpaid = self._chain.unpaid
        self._choices = Choices(self.database, self.settings)
        self._budget = Budget(self.database, self.settings, lambda chat, text: self.tell(chat, text))
        self._standing_in: dict[Chat, str] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    def commands(self) -> list[Command]:
        return ModelCommands(self.database, self._choices, self._budget, self.usual).commands()

    def name(self, chat: Chat) -> str:
        return self._choices.of(chat, self.usual(chat)).name

    def target(self, turn: Turn) -> Target:
        return self._choices.of(turn.chat, turn.profile.model)

    def named(self, name: str) -> Target:
        return self._choices.target(name)

    def admit(self, person: Person, target: Target) -> None:
        if not target.listing.is_free:
            self._budget.check(person)

    def reached(self) -> list[Cap]:
        """Of the caps on everyone together."""
        return [cap for cap in self._budget.caps(Person(0, Tier.FULL_ACCESS, admin=True)) if 0 < cap.limit <= cap.spent]

    def spend(self, person: Person, turn: int | None, target: Target, tokens: Tokens) -> None:
        self._budget.spend(person, turn, f"{target.provider}/{target.model}", tokens, target.listing.dollars(tokens))

    @contextlib.contextmanager
    def paying(self, turn: Turn, what: str, dollars: float) -> Iterator[None]:
        """For a cost that is known beforehand. Raises `CapError` if it does not fit; what fails costs nothing."""
        self._budget.check(turn.person, dollars)
        yield
        self._budget.spend(turn.person, turn.id, what, Tokens(), dollars)

    async def reply(
        self, turn: Turn, system: str, tools: list[Json], messages: list[Json], watch: Callable[[Reply], None]
    ) -> Reply:
        call, chosen = Call(system, messages, tools, conversation=turn.conversation), self.target(turn)

        async def attempt(target: Target, retries: int) -> Reply:
            self.admit(turn.person, target)
            begun: list[Reply] = []

            def keep(reply: Reply) -> None:
                begun.append(reply)
                watch(reply)

            try:
                reply = await self._client.stream(target, call, retries, keep)
            finally:  # a stream that broke or was stopped is billed too
                for each in begun:
                    self._count(turn.person, turn.id, target, call, each)
            self._note_stand_in(turn.chat, chosen, target)
            return reply

        return await self._chain.run(self._with_fallbacks(chosen.name), RETRIES, attempt)

    async def side(self, turn: Turn, instructions: str, content: list[Block], max_tokens: int) -> str:
        """One call to the utility model, with no tools."""
        call = Call(instructions, [{"role": "user", "content": content}], max_tokens=max_tokens)
        pictures = any(block["type"] == "image" for block in content)
        if not (able := [each for each in self._with_fallbacks(self.settings.utility) if each.vision or not pictures]):
            raise RefusedError(BLIND)

        async def attempt(target: Target, retries: int) -> str:
            if text := await self._ask(turn.person, turn.id, target, call, retries):
                return text
            raise UnreachableError(
                "The utility model gave an empty answer. Try again, or change `RELAY_UTILITY_MODEL`."
            )

        return await self._chain.run(able, RETRIES, attempt)

    async def structured(self, person: Person, instructions: str, question: str, schema: Json) -> str:
        """Returns JSON text that should fit the schema. Each model is tried once."""
        call = Call(instructions, _said(question), max_tokens=STRUCTURED_TOKENS, schema=schema)

        async def attempt(target: Target, retries: int) -> str:
            if target.provider == ANTHROPIC:
                return await self._ask(person, None, target, call, retries)
            # Other servers may hide a schema from the model, ignore it or refuse it.
            told = replace(call, system=f"{instructions}\nAnswer with only JSON in this schema: {json.dumps(schema)}")
            try:
                text = await self._ask(person, None, target, told, retries)
            except BadRequestError:
                text = await self._ask(person, None, target, replace(told, schema=None), retries)
            return text.removeprefix("```json").strip("`\n")

        return await self._chain.run(self._with_fallbacks(self.settings.observer), 0, attempt)

    async def probe(self, free: bool) -> str:
        """Raises what a turn would. Returns the names of the models that answered."""
        settings, ping = self.settings, Call("", _said("ping"), max_tokens=1)
        others = [*[settings.observer] * (settings.profile == "strict"), settings.utility, *settings.fallback_models]
        names = list(dict.fromkeys([settings.model, *others * (not free)]))
        for target in map(self._choices.target, names):
            await (self._client.knock(target, ping, RETRIES) if free else self._client.whole(target, ping, 1))
        return " and ".join(names)

    def _with_fallbacks(self, name: str) -> list[Target]:
        return [self._choices.target(each) for each in (name, *self.settings.fallback_models)]

    async def _ask(self, person: Person, turn: int | None, target: Target, call: Call, retries: int) -> str:
        self.admit(person, target)
        reply = await self._client.whole(target, call, retries)
        self._count(person, turn, target, call, reply)
        return reply.text

    def _count(self, person: Person, turn: int | None, target: Target, call: Call, reply: Reply) -> None:
        tokens = reply.tokens
        if not tokens.input:
            tokens = Tokens(call.estimate(), output=len(reply.text + str(reply.calls)) // CHARACTERS_A_TOKEN)
        elif not reply.stop_reason:
            tokens = replace(tokens, output=max(tokens.output, len(reply.text) // CHARACTERS_A_TOKEN))
        self.spend(person, turn, target, tokens)

    def _note_stand_in(self, chat: Chat, chosen: Target, answered: Target) -> None:
        if answered is chosen:
            self._standing_in.pop(chat, None)
        elif self._standing_in.get(chat) != answered.name:
            self._standing_in[chat] = answered.name
            self.tell(chat, f"`{chosen.name}` is not available, so `{answered.name}` stands in for now.")


def _said(text: str) -> list[Json]:
    return [{"role": "user", "content": [{"type": "text", "text": text}]}]
