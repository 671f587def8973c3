"""`/task`, `/remind`, `/timezone` and `/background`. What a person commands never asks for approval."""

import re
import time
from dataclasses import dataclass, replace
from typing import Literal

from relay.agent.prompt import stamp
from relay.commands import Command, Menu, Request
from relay.core import Core
from relay.model import ledger
from relay.outbox.quoting import block, inline
from relay.people import zones
from sidecar.errors import RefusedError

from . import phrases
from .changes import VERBS, Changes
from .runner import Runner
from .tasks import Task, may_change
from .work import Work

PAGE = 10
ON_A_TASK = re.compile(rf"(?:({'|'.join(VERBS)}|show)\s+)?#?(\d{{1,12}})(?(1)(?:\s+(.*))?)", re.I | re.S | re.A)
NONE_YET = (
    f"There are no tasks. Ask me in plain words, or write `/task WHEN WHAT`, with a time like {phrases.EXAMPLES}."
)
NO_ZONE = "\nThat is in UTC. If you live elsewhere, send `/timezone YOUR_CITY`, and set the time again."


@dataclass
class JobCommands:
    core: Core
    changes: Changes
    runner: Runner

    def commands(self) -> list[Command]:
        about = f"List tasks, or have me do something later. Also `/task {'|'.join(VERBS)} NUMBER`."
        jobs = "List, start or cancel work that leaves the chat free."
        return [
            Command("/task [WHEN WHAT]", about, self._task, "tasks", in_groups=True),
            Command("/remind WHEN TEXT", "Send you these words then.", self._remind, "tasks", in_groups=True),
            Command("/timezone [CITY]", "Show or set your time zone.", self._timezone, "tasks"),
            Command("/background [run COMMAND|ask WHAT|cancel N]", jobs, self._background, "tasks", in_groups=True),
        ]

    def _task(self, request: Request) -> str | Menu:
        if listing := re.fullmatch(r"(?:list(?:\s+([0-9]{1,6}))?)?", request.text, re.IGNORECASE):
            return self._list(request, max(int(listing[1] or 1), 1))
        if not (found := ON_A_TASK.fullmatch(request.text)):
            return self._add(request, "agent", request.text)
        verb, task = (found[1] or "show").lower(), self.changes.tasks.take(int(found[2]), request.person, request.chat)
        if verb == "show":
            return Menu(self._details(task), self.changes.buttons(task), own=False)
        if verb in ("text", "script"):
            if task.person != request.person.id:
                raise RefusedError("A task runs in its maker's name, so only they can change its words.")
            task = replace(task, work=replace(task.work, unscreened=True))
        task = self.changes.apply(request.person, task, verb, found[3] or "")
        self.core.audit.record("task changed", request.person.id, task=task.id, change=verb)
        return Menu(self.changes.summary(task), self.changes.buttons(task), own=False)

    def _remind(self, request: Request) -> str | Menu:
        text = re.sub(r"(?i)^me\s+", "", request.text)
        return self._add(request, "reminder", text) if text else self._list(request, 1)

    def _add(self, request: Request, kind: Literal["reminder", "agent"], text: str) -> Menu:
        when, what = phrases.parse(text, time.time(), zone := self.core.zones.of(request.person.id))
        task = self.changes.tasks.add(request.person, self._work(request, kind, re.sub(r"^to\s+", "", what)), when)
        self.core.audit.record("task added", request.person.id, task=task.id)
        advice = NO_ZONE * (when.kind == "cron" or when.kind == "once") * (zone.key == "UTC" and not when.zone)
        return Menu(self.changes.summary(task) + advice, self.changes.buttons(task), own=False)

    def _list(self, request: Request, page: int) -> str | Menu:
        tasks = self.changes.tasks.listed(request.person.id, request.chat)
        if not (shown := tasks[PAGE * (page - 1) : PAGE * page]):
            return NONE_YET if page == 1 else "There are no more."
        buttons = [(str(task.id), f"/task {task.id}") for task in shown]
        more = [[(f"{len(tasks) - PAGE * page} more", f"/task list {page + 1}")]] * (len(tasks) > PAGE * page)
        rows = [*filter(None, [buttons[:5], buttons[5:]]), *more]
        return Menu("\n".join(map(self.changes.summary, shown)), rows, own=False)

    def _details(self, task: Task) -> str:
        work, zone = task.work, self.core.zones.of(task.person)
        lines = [self.changes.summary(task), work.text and block(work.text)]
        lines += [f"Its script:\n{block(work.script)}"] * bool(work.script)
        lines += [f"It was set after taking in {inline(', '.join(work.marks))}."] * bool(work.marks)
        lines += [f"{stamp(run.due, zone)}: {run.state}" for run in self.changes.runs.last(task.id, 3)]
        spent = ledger.totals(self.core.database, "job", ledger.month_start(), task.person)
        lines += [f"This month: {ledger.in_words(row)}" for row in spent if row.key == task.id]
        return "\n".join(filter(None, lines))

    def _timezone(self, request: Request) -> str:
        if request.text:
            self.changes.tasks.move_to_zone(request.person.id, zones.named(request.text))
        advice = "Repeating tasks follow it." if request.text else "`/timezone CITY` changes that."
        return f"For you it is `{stamp(time.time(), self.core.zones.of(request.person.id))}`. {advice}"

    def _background(self, request: Request) -> str | Menu:
        verb, rest = [*request.text.split(maxsplit=1), "", ""][:2]
        if (verb := verb.lower()) in ("run", "ask"):
            work = self._work(request, "agent", rest * (verb == "ask"))
            self.runner.start(request.person, replace(work, script=rest * (verb == "run")))
            return ""
        theirs = [r for r in self.runner.runs.open() if may_change(r.person, r.work, request.person, request.chat)]
        if verb == "cancel":
            if not (run := next((each for each in theirs if str(each.id) == rest), None)):
                raise RefusedError("You have no such job running. /background lists them.")
            self.runner.cancel(run)
            return f"Job {run.id} is cancelled."
        if verb not in ("", "list"):
            raise RefusedError("Write `/background run COMMAND`, `/background ask WHAT` or `/background cancel N`.")
        lines = [f"**Job {run.id}** ({run.state}): {run.work.title}" for run in theirs[:PAGE]]
        buttons = [[(f"Cancel {run.id}", f"/background cancel {run.id}")] for run in theirs[:PAGE]]
        return Menu("\n".join(lines), buttons, own=False) if lines else "No job is running."

    def _work(self, request: Request, kind: Literal["reminder", "agent"], text: str) -> Work:
        profile = self.core.character.chosen(request.chat)
        return Work(request.sender, request.chat, kind, text, profile=profile, vouched=True, unscreened=True)
