"""What the rest of the relay asks of MCP servers."""

from relay.actions.toolbox import Toolbox
from relay.commands import Command
from relay.core import Core


class McpServers:
    def __init__(self, core: Core, toolbox: Toolbox) -> None:
        self._core, self._toolbox = core, toolbox

    def commands(self) -> list[Command]:
        return []

    async def run(self) -> None:
        """Follows what `relayctl mcp` changes. It runs until it is cancelled."""
