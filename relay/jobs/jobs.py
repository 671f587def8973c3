"""What the rest of the relay asks of schedules and jobs."""

import time

from relay.agent.turns import Turns
from relay.sandbox.undo import Undo

from .actions import JobActions
from .changes import Changes
from .clock import Clock
from .commands import JobCommands
from .ending import Ending
from .heartbeat import Heartbeat
from .runner import Runner
from .runs import Runs
from .tasks import KEEP_SECONDS, Tasks


class Jobs:
    def __init__(self, turns: Turns, undo: Undo) -> None:
        self._core = core = turns.core
        self._turns = turns
        self.tasks, self.runs = tasks, runs = Tasks(core.database, core.zones), Runs(core.database)
        self.runner = Runner(turns, undo, runs, Ending(core, tasks, runs, turns.reception.memory, turns.reception.news))
        self.heartbeat, self.changes, self._clock = (
            Heartbeat(core, tasks),
            Changes(tasks, runs),
            Clock(core, tasks, runs),
        )
        self.commands = JobCommands(core, self.changes, self.runner).commands
        self.actions = JobActions(core, self.changes, self.runner).actions

    def tick(self) -> None:
        self.heartbeat.follow_the_file()
        self._clock.tick()
        self.runner.stop_outdated()
        self.runner.wake_all()

    async def listen(self) -> None:
        if port := self._core.settings.hook_port:
            from .hooks import Hooks

            await Hooks(self._core, self.tasks, self.runs).serve(port)

    def prune(self) -> None:
        with self._core.database.transaction():
            self.tasks.prune()
            for conversation in self.runs.remove_older(time.time() - KEEP_SECONDS):
                self._turns.conversations.remove(conversation)
