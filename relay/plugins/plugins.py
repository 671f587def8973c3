"""What the rest of the relay asks of plugins. The other modules are loaded only once there is a use for them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from relay.agent.turns import Turns
from relay.commands import Command
from relay.hooks import Hooks
from relay.identity import Person, Turn
from relay.inbox.message import Message

from .tables import CHANGED

if TYPE_CHECKING:
    from .chat import InChat
    from .running import Running


class Plugins:
    def __init__(self, turns: Turns, our_commands: Callable[[], Sequence[Command]]) -> None:
        self._turns, self._our_commands = turns, our_commands
        self._changes: int | None = None  # none if no plugin was ever added

    def tick(self) -> None:
        if (changes := self._turns.core.database.fact(CHANGED)) != self._changes:
            self._changes = changes
            self._running.load()
        if changes:
            self._running.start_new_versions()

    def commands(self) -> list[Command]:
        usage, summary = "/plugin [on|off NAME] [set NAME SETTING VALUE]", "List the plugins, or change one."
        return [Command(usage, summary, lambda request: self._chat.manage(request), "skills")]

    def commands_of(self, person: Person) -> list[Command]:
        return self._chat.commands(person) if self._changes else []

    def hooks_of(self, turn: Turn) -> Hooks | None:
        if not (self._changes and self._running.of(turn.person)):
            return None
        from .hooks import TurnHooks

        return TurnHooks(self._running, turn)

    def inline_query(self, person: Person, message: Message) -> None:
        if self._changes:
            self._chat.inline_query(person, message)

    @cached_property
    def _running(self) -> "Running":
        from .chat import TAP
        from .running import Running

        return Running(self._turns, {TAP, "claim", *(each.name for each in self._our_commands())})

    @cached_property
    def _chat(self) -> "InChat":
        from .chat import InChat

        return InChat(self._running)
