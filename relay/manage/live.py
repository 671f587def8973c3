"""The parts of a running relay that operations reach."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from relay.agent.turns import Turns
from relay.core import Core
from relay.jobs.jobs import Jobs
from relay.mcp.servers import McpServers
from relay.memory.memory import Memory
from relay.providers.providers import Providers
from relay.skills.skills import Skills


@dataclass(frozen=True)
class Live:
    core: Core
    turns: Turns
    jobs: Jobs
    memory: Memory
    skills: Skills
    mcp: McpServers
    providers: Providers
    problems: Callable[[], Awaitable[list[str]]]
