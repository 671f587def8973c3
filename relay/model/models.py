"""All that the rest of the relay asks of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from relay.commands import Command
from relay.identity import Chat, Person, Turn
from relay.settings import Settings
from relay.state.database import Database
from sidecar.home import Home

from .client import Json, Model
from .reply import Reply


@dataclass
class Models:
    home: Home
    database: Database
    settings: Settings
    tell: Callable[[Chat, str], None] = lambda chat, text: None

    def __post_init__(self) -> None:
        self._model = Model(self.home.socket("vault", "model"))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._model.__aexit__()

    def commands(self) -> list[Command]:
        return []

    def name(self, chat: Chat) -> str:
        return self.settings.model

    async def reply(
        self, turn: Turn, system: str, tools: list[Json], messages: list[Json], watch: Callable[[Reply], None]
    ) -> Reply:
        limits = {"model": self.settings.model, "max_tokens": self.settings.max_reply_tokens}
        request = {"cache_control": {"type": "ephemeral"}, "system": system, "tools": tools, "messages": messages}
        return await self._model.reply(limits | request, watch)

    async def structured(self, person: Person, instructions: str, question: str, schema: Json) -> str:
        return await self._model.structured(self.settings.observer_model, instructions, question, schema)

    async def probe(self, free: bool) -> str:
        """Raises what a turn would. Returns the names of the models that answered."""
        names = [
            self.settings.model,
            *[self.settings.observer_model] * (self.settings.profile == "strict" and not free),
        ]
        for name in names:
            await self._model.probe(name, free)
        return " and ".join(names)
