"""Puts a turn's system prompt together from its sources."""

from collections.abc import Callable
from dataclasses import dataclass

from relay.core import Core
from relay.hooks import HooksOf
from relay.identity import Person, Turn
from relay.memory.memory import Memory
from relay.skills.skills import Skills

from . import prompt


@dataclass
class Briefing:
    core: Core
    memory: Memory
    skills: Skills
    services: Callable[[Person], str]
    hooks: HooksOf = lambda turn: None

    async def system(self, turn: Turn) -> str:
        """What changes least comes first. It is settled once for a turn, so that the cache holds within it."""
        core, person = self.core, turn.person
        catalogue = await core.services.current()
        if not turn.briefing:
            turn.memory = (standing := self.memory.standing(turn)) + turn.memory
            parts = [
                prompt.system(person, catalogue, await core.sandboxes.folders(person)),
                *core.character.prompts(turn.profile),
                self.services(person),
                self.skills.listing(turn),
                standing,
                await hooks.prompt() if (hooks := self.hooks(turn)) else "",
            ]
            turn.briefing = "\n\n".join(filter(None, parts))
        return turn.briefing
