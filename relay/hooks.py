"""Where plugins may step into a turn. None of these raises: if a plugin fails, the turn goes on without it."""

from collections.abc import Callable
from typing import Any, Protocol

from .identity import Turn


class Hooks(Protocol):
    @property
    def precede_the_model(self) -> bool:
        """Then the first model call must wait for screening, as they do."""

    async def message(self, text: str) -> str:
        """Returns what the model is to read."""

    async def prompt(self) -> str: ...

    async def before_tool(self, name: str, arguments: dict[str, Any]) -> str:
        """Returns a reason to refuse the call, or nothing."""

    async def after_tool(self, name: str, arguments: dict[str, Any], text: str) -> str: ...

    async def reply(self, text: str) -> None:
        """The reply is in the outbox by now, so no hook can lose or delay it."""

    async def conversation_end(self) -> None: ...


HooksOf = Callable[[Turn], Hooks | None]
