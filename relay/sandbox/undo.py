"""`/undo`: the sandbox notes its workspace before a turn first changes it, and can put it back."""

from dataclasses import dataclass

from relay.identity import Turn
from relay.outbox.quoting import block, inline
from relay.policy.reasons import Reasons
from sidecar.errors import RefusedError

from .pool import Sandboxes


@dataclass
class Undo:
    sandboxes: Sandboxes
    reasons: Reasons

    async def before_a_change(self, turn: Turn) -> None:
        """If the note cannot be taken, as in a full workspace, the work goes on and `/undo` says that it has none."""
        if not turn.undoable:
            turn.undoable = True
            await self.sandboxes.call(turn, "snapshot", {"turn": turn.id, "topic": turn.chat.topic})

    async def after_a_job(self, turn: Turn) -> None:
        """A note that a turn took while the job ran is replaced: going back to it would undo the rest of the job."""
        if turn.undoable:
            turn.undoable = False
            await self.before_a_change(turn)

    async def restore(self, turn: Turn) -> str:
        self.sandboxes.stop_if_idle(turn.person.workspace)  # what still runs there would write on
        with self.sandboxes.lent_to(turn):
            result = await self.sandboxes.call(turn, "restore", {"topic": turn.chat.topic})
        if result.code != 0:
            raise RefusedError(f"Nothing was undone: {inline(result.text)}")
        number, _, report = result.text.partition("\n")
        outside = self.reasons.done_outside(turn.person, int(number) if number.isdecimal() else 0)
        beyond = f"\nThis happened outside the workspace, and stays:\n{block(chr(10).join(outside))}" * bool(outside)
        return f"The workspace is back to before its last changes.\n{block(report[:2000])}{beyond}"
