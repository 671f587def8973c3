"""The heartbeat: a task of the admin's that exists only while `HEARTBEAT.md` holds something to check."""

import re
import time
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from relay.core import Core
from relay.identity import Chat
from relay.settings import Settings
from sidecar.errors import RefusedError

from .tasks import Tasks
from .when import When
from .work import Work

FILE = "HEARTBEAT.md"
NOT_AN_ITEM = re.compile(r"(?:#.*|[-*+]\s*\[[xX]\].*|[-*+]?\s*(?:\[ ?\])?|[-*_=]{3,}|```\w*)")


def checklist(text: str) -> str:
    """Nothing, if it has only headings, comments, empty items and ticked ones."""
    text = re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.DOTALL).strip()
    return text if any(not NOT_AN_ITEM.fullmatch(line.strip()) for line in text.splitlines()) else ""


def is_quiet(now: float, zone: ZoneInfo, settings: Settings) -> bool:
    (start, end), clock = settings.quiet_hours, datetime.fromtimestamp(now, zone).time()
    return start <= clock < end if start <= end else not end <= clock < start


class Heartbeat:
    def __init__(self, core: Core, tasks: Tasks) -> None:
        self._core, self._tasks = core, tasks
        self._followed: tuple[str, str, int | None] | None = None
        self.problem = ""

    def follow_the_file(self) -> None:
        """An edit also ends a pause, since it may be the mend."""
        core = self._core
        try:
            text, self.problem = checklist(core.character.read(FILE)), ""
        except RefusedError as error:
            text, self.problem = "", str(error)
        if (
            state := (text, self.problem, admin := core.roster.admin() if text or self.problem else 0)
        ) == self._followed:
            return
        self._followed = state
        if self.problem and admin:
            core.outbox.tell(Chat(admin), f"The heartbeat has stopped. {self.problem}")
        with core.database.transaction():
            self._keep(text, admin or 0)

    def _keep(self, text: str, admin: int) -> None:
        core, seconds = self._core, 60 * self._core.settings.heartbeat_minutes
        work = Work(admin, Chat(admin), "heartbeat", text, vouched=True)
        when, task = When("every", time.time() + seconds, seconds), self._tasks.get(core.database.fact(FILE) or 0)
        if not (text and (person := core.roster.find(admin))):
            if task and task.state != "ended":
                self._tasks.stop(task, "ended")
        elif not task:
            core.database.set_fact(FILE, self._tasks.add(person, work, when).id)
        elif task.state == "ended" or (task.work, task.when.seconds) != (work, seconds):
            self._tasks.activate(replace(task, person=admin, work=work, when=when))
