"""What the rest of the relay asks of the persona. None of it is loaded until a social provider answers."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from relay.agent.turns import Turns
from relay.commands import Command, Menu, Request
from relay.providers.providers import Providers
from sidecar.errors import RefusedError

from . import tables  # noqa: F401  (so that the schema is whole)

if TYPE_CHECKING:
    from .running import Running

USAGE = "/social [queue|promote N|drop N|run|log|ask QUESTION]"
NONE = "No social provider is connected. The owner adds one with `relayctl providers setup`. See also /providers."


@dataclass
class Social:
    turns: Turns
    providers: Providers
    _running: "Running | None" = None
    _connected: bool = False

    def commands(self) -> list[Command]:
        about = "Publish queued ideas, see what the persona has sent, or have it read or answer now."
        return [Command(USAGE, about, self._command, "social", admin_only=True, apart=True)]

    def problems(self) -> list[str]:
        return self._running.heartbeat.problems() if self._running and self._connected else []

    def tick(self) -> None:
        connected = any(client.provider.social for client, _ in self.providers.connected.values())
        if connected and not self._running:
            from .running import Running

            self._running = Running(self.turns, self.providers)
        if self._running:
            if connected != self._connected:
                self._offer(self._running, connected)
            self._running.tick(connected)

    def _offer(self, running: "Running", connected: bool) -> None:
        self._connected, toolbox = connected, self.turns.loop.calls.toolbox
        for action in running.actions.shared():
            toolbox.replace(action.name, [action] * connected)

    def _command(self, request: Request) -> str | Menu | Awaitable[str | Menu]:
        if not (self._running and self._connected):
            raise RefusedError(NONE)
        from .commands import SocialCommands

        return SocialCommands(self._running).run(request)
