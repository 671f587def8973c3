"""What the rest of the relay asks of skills."""

from typing import Any

from relay.actions.table import Action
from relay.commands import Command
from relay.core import Core
from relay.identity import Turn


class Skills:
    def __init__(self, core: Core) -> None:
        self._core = core

    def commands(self) -> list[Command]:
        return []

    def actions(self) -> list[Action[Any]]:
        return []

    def listing(self, turn: Turn) -> str:
        """For the system prompt."""
        return ""
