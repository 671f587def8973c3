"""What a `/codex --write` job has changed in the workspace."""

import contextlib
import re
from dataclasses import dataclass

from agent_runner.environment import JOBS
from relay.core import Core
from relay.identity import Turn
from relay.outbox.quoting import block, inline
from sidecar.errors import PlainError, RefusedError

LONGEST_SHOWN, LARGEST = 3000, 5_000_000


@dataclass
class Patch:
    core: Core
    turn: Turn

    async def begin(self) -> None:
        """A job that is resumed keeps its first note."""
        note = {"turn": self.turn.id, "topic": self.turn.chat.topic, "store": self._store}
        if (result := await self.core.sandboxes.call(self.turn, "snapshot", note)).code != 0:
            raise RefusedError(f"The files could not be noted for a diff. {inline(result.text)}")

    async def report(self) -> str:
        result = await self.core.sandboxes.call(self.turn, "changes", {"store": self._store}, output=LARGEST)
        if result.code != 0 or not (patch := result.text):
            return inline(result.text) if result.code != 0 else "No file has changed."
        files, added, removed = (
            len(re.findall(each, patch, re.MULTILINE))
            for each in (r"^(?:\+\+\+|Binary files|Changed) ", r"^\+(?!\+\+ )", "^-(?!-- )")
        )
        summary = f"**Changed**: {files} file{'s' * (files != 1)}, +{added} −{removed}"
        summary += f", and more past {LARGEST // 10**6} MB" * (len(patch.encode(errors="replace")) > LARGEST)
        if len(patch) <= LONGEST_SHOWN:
            return f"{summary}\n{block(patch.rstrip())}"
        await self.core.outbox.send_file(self.turn.chat, f"job-{self.turn.job}.patch", patch.encode(errors="replace"))
        return f"{summary}. The patch is the file above."

    async def forget(self) -> None:
        with contextlib.suppress(PlainError):
            await self.core.sandboxes.call(self.turn, "bash", {"command": f"rm -rf {self._store}"})

    @property
    def _store(self) -> str:
        return f"{JOBS}/{self.turn.job}.before"
