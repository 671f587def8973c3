"""The turns that use each sandbox. A pipe names a sandbox, so this is how the gate knows who is asking."""

from collections import defaultdict

from relay.identity import Turn


class Occupancy:
    def __init__(self) -> None:
        self._turns: defaultdict[str, list[Turn]] = defaultdict(list)

    def turn_in(self, sandbox: str) -> Turn | None:
        """The one that called a tool last."""
        return turns[-1] if (turns := self._turns.get(sandbox)) else None

    def enter(self, turn: Turn) -> None:
        self.leave(turn)
        self._turns[turn.sandbox].append(turn)

    def leave(self, turn: Turn) -> bool:
        turns = self._turns[turn.sandbox]
        if present := turn in turns:
            turns.remove(turn)
        if not turns:
            del self._turns[turn.sandbox]
        return present
