"""The turns that use each workspace. A pipe names a workspace, so this is how the gate knows who is asking."""

from collections import defaultdict

from relay.identity import Turn


class Occupancy:
    def __init__(self) -> None:
        self._turns: defaultdict[str, list[Turn]] = defaultdict(list)

    def turn_in(self, workspace: str) -> Turn | None:
        """The one that called a tool last."""
        return turns[-1] if (turns := self._turns.get(workspace)) else None

    def enter(self, turn: Turn) -> None:
        self.leave(turn)
        self._turns[turn.person.workspace].append(turn)

    def leave(self, turn: Turn) -> bool:
        turns = self._turns[turn.person.workspace]
        if present := turn in turns:
            turns.remove(turn)
        return present
