"""What the rest of the relay asks of memory."""

from typing import Any

from relay.actions.table import Action
from relay.commands import Command
from relay.core import Core
from relay.identity import Chat, Person, Turn

from .store import Store


class Memory:
    def __init__(self, core: Core) -> None:
        self._core, self.store = core, Store(core.database)

    def commands(self) -> list[Command]:
        return []

    def actions(self) -> list[Action[Any]]:
        return []

    async def run(self) -> None:
        """The work that is done while chats are quiet. It runs until it is cancelled."""

    def standing(self, turn: Turn) -> str:
        """For the system prompt."""
        return ""

    async def recalled(self, turn: Turn, text: str) -> str:
        """For the turn's opening. It runs before screening has answered, so it stores nothing."""
        return ""

    def heard(self, turn: Turn, text: str, name: str, marks: list[str]) -> None:
        """A message has passed screening. Called inside the transaction that stores it."""

    def said(self, turn: Turn, text: str) -> None:
        """The agent has sent these words. Called inside the transaction that stores them."""

    def erase(self, chat: Chat, person: Person) -> None:
        """For `/clear`."""
