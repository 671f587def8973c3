"""The parts of a running relay that operations reach."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from relay.agent.turns import Turns
from relay.commands import Command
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
    commands: Sequence[Command]
    started_at: float = field(default_factory=time.time)
