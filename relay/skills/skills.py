"""What the rest of the relay asks of skills."""

import time
from typing import Any

from relay.actions.table import Action
from relay.commands import Command
from relay.core import Core
from relay.identity import Person, Turn

from .actions import SkillActions
from .commands import SkillCommands
from .library import Library, may_change
from .listing import listing
from .store import Kept, Store


class Skills:
    def __init__(self, core: Core) -> None:
        self._library = library = Library(Store(core.database, core.audit), core.character.folder / "skills")
        core.shelves.suppliers.append(lambda person: {} if person.annex else library.parcels(person))
        self._commands = SkillCommands(library, core.shelves, core.outbox)
        self._actions = SkillActions(core, library, core.shelves)

    def commands(self) -> list[Command]:
        return self._commands.commands()

    def actions(self) -> list[Action[Any]]:
        return self._actions.actions()

    def listing(self, turn: Turn) -> str:
        """For the system prompt."""
        return listing(self._library.offered(turn))

    def unused(self, person: Person, days: float) -> list[str]:
        """Active stored skills that this person may disable, neither used nor approved in so many days."""
        since = time.time() - days * 86_400
        return [
            name
            for name, each in self._library.usable(person.workspace).items()
            if isinstance(each, Kept) and may_change(person, each.scope) and each.touched_at < since
        ]

    def disable(self, person: Person, name: str) -> str:
        """Returns the reply, as Markdown."""
        in_use = self._library.usable(person.workspace).get(name)
        return self._commands.change(person, "disable", in_use.hash if isinstance(in_use, Kept) else name)
