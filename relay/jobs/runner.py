"""Runs the stored jobs, side by side. Each ends once: in a result, a recorded silence or a visible error."""

import time
from dataclasses import dataclass
from functools import partial

from relay.agent.turns import Turns, notice_of
from relay.identity import Person, Turn
from relay.model.budget import CapError
from relay.sandbox.undo import Undo
from relay.workers import Workers
from sidecar.errors import RefusedError

from .attempt import Attempt
from .card import Card
from .ending import Ending
from .runs import Run, Runs, State
from .tasks import check_work
from .work import Work

MOST_IN_THE_BACKGROUND = 4
NO_ACCESS = "Whoever set it may not use this chat now. The admin can change that."


@dataclass
class Runner:
    turns: Turns
    undo: Undo
    runs: Runs
    ending: Ending

    def __post_init__(self) -> None:
        self._core = self.turns.core
        self._workers = Workers(self._core.tasks, self._step)
        self._running: dict[int, Turn] = {}

    def wake_all(self) -> None:
        for lane in self.runs.lanes():
            self._workers.wake(lane)

    def start(self, person: Person, work: Work) -> Run:
        """In the background."""
        check_work(person, work)
        if sum(run.person == person.id and not run.task for run in self.runs.open()) >= MOST_IN_THE_BACKGROUND:
            raise RefusedError(f"{MOST_IN_THE_BACKGROUND} jobs are running, which is the most. See /background.")
        with self._core.database.transaction():
            Card(self._core.outbox, run := self.runs.add(person.id, work, time.time())).post()
        self._workers.wake(run.lane)
        return run

    def cancel(self, run: Run) -> None:
        if self._running.pop(run.id, None):
            self._workers.cancel(run.lane)
        self.ending.end(run, State.CANCELLED, "")

    def cancel_all(self) -> int:
        for run in (found := self.runs.open()):
            self.cancel(run)
        return len(found)

    def stop_outdated(self) -> None:
        """A ban or a change of tier takes effect in the middle of a job too."""
        for turn in list(self._running.values()):
            if not self._core.access.still_holds(turn) and (run := self.runs.get(turn.job)) and not run.ended_at:
                self.cancel(run)
                self._core.outbox.tell(run.work.chat, f"{run.name} has stopped: the admin changed your access.")

    async def _step(self, lane: int) -> bool:
        if not (run := next(iter(self.runs.open(lane)), None)):
            return False
        if (switches := self._core.switches.of(run.work.chat.id))["work"] != "running" or switches.get("halted"):
            return False
        if not (person := self._core.access.person(run.work.sender, run.work.chat)) or person.id != run.person:
            if self._core.roster.find(run.work.sender):
                self.ending.end(run, State.FAILED, NO_ACCESS, excused=True)
            else:  # banned or removed, so they are not written to
                self.ending.end(run, State.CANCELLED, "")
            return True
        if run.state == State.WAITING and (task := self.ending.tasks.get(run.task or 0)) and task.state == "cancelled":
            self.ending.end(run, State.CANCELLED, "")
            return True
        turn = self._running[run.id] = self._turn(run, person)
        turn.switches = switches
        try:
            if run.conversation:
                end = partial(self.ending.end, run, turn=turn)
                await Attempt(self.turns, self.undo, self.ending.tasks, self.runs, run, turn, end).make()
            else:
                self.ending.end(run, State.DONE, run.work.text)
        except Exception as error:  # one job must not stop the rest
            self.turns.conversations.transcript.cache_clear()  # it may hold what was rolled back
            if (stored := self.runs.get(run.id)) and not stored.ended_at:
                self.ending.end(stored, State.FAILED, notice_of(error, turn), excused=isinstance(error, CapError))
        finally:
            self._running.pop(run.id, None)
        return True

    def _turn(self, run: Run, person: Person) -> Turn:
        """A plain reminder needs no conversation."""
        work = run.work
        if not run.conversation and (work.script or work.kind != "reminder"):
            with self._core.database.transaction():
                conversation = self.turns.conversations.start_aside(work.chat, person)
                self.runs.change(run, turn=self.turns.inbox.reserve(-run.id), conversation=conversation)
        zone = self._core.zones.of(person.id)
        return Turn(run.turn or 0, work.chat, person, run.conversation or 0, work.sender, zone=zone, job=run.id)
