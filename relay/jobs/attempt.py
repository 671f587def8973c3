"""One job's work: screening, then its script, then the agent. Each step is stored before it starts."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from agent_runner.environment import JOBS
from relay.agent import prompt
from relay.agent.silence import MARKER
from relay.agent.transcript import UNKNOWN
from relay.agent.turns import Turns
from relay.identity import Turn
from relay.outbox.quoting import block, inline
from relay.policy.decide import Deed, Effect
from relay.policy.marks import conversation_of
from relay.sandbox.undo import Undo
from relay.screening.screen import UNCLEARED
from sidecar.errors import PlainError, RefusedError

from .card import Card
from .patch import Patch
from .runs import Run, Runs, State
from .tasks import Tasks, check_work

INTERRUPTED = "A restart interrupted its command, which may have run in part. It was not started again."
NOTE = (
    "[{stamp}, {origin}. Nobody is waiting, so ask no questions. Your last message is sent to the user; "
    f"if there is nothing worth telling, say only {MARKER}.]"
)
ORIGINS = {"heartbeat": "a heartbeat: go through this checklist", "agent": "a job that was set earlier: do it now"}
LOG_TAIL = 3000


@dataclass
class Attempt:
    turns: Turns
    undo: Undo
    tasks: Tasks
    runs: Runs
    run: Run
    turn: Turn
    end: Callable[[State, str], None]

    def __post_init__(self) -> None:
        self._core = self.turns.core
        self._last_words: list[str] = []
        finish = self._last_words.append if self.run.work.writes else partial(self.end, State.DONE)
        self._card = Card(self._core.outbox, self.run, finish)

    async def make(self) -> None:
        work, turn = self.run.work, self.turn
        if self.run.state == State.SCRIPT:
            raise RefusedError(INTERRUPTED)
        turn.resumed, turn.profile = self.run.state == State.AGENT, self._core.character.profile(work.profile)
        if work.runtime:
            turn.profile = replace(turn.profile, runtime=work.runtime, model=work.model)
            turn.folder, turn.only_looks = work.folder, not work.writes
            if not self.turns.loop.outside(turn):
                raise RefusedError(f"{work.runtime} needs the tier WRITE_LOCAL (/tier) and `bash` (/modules).")
        with self._card.live(), self._core.sandboxes.lent_to(turn):
            if self.run.state == State.WAITING:
                await self._begin()
            if self.run.state == State.AGENT:
                await self._work()
            await self.undo.after_a_job(turn)

    async def _work(self) -> None:
        transcript, patch = self.turns.conversations.transcript(self.turn.conversation), Patch(self._core, self.turn)
        transcript.close_open_calls(UNKNOWN)
        if not self.run.work.writes:
            return await self.turns.loop.run(self.turn, transcript, self._card)
        await patch.begin()
        try:
            await self.turns.loop.run(self.turn, transcript, self._card)
        except PlainError as error:
            self.end(State.FAILED, f"{error}\n\n{await patch.report()}")
        else:
            self.end(State.DONE, "\n\n".join([*self._last_words, await patch.report()]))
        return await patch.forget()

    async def _begin(self) -> None:
        work, core = self.run.work, self._core
        check_work(self.turn.person, work)
        core.marks.take_in(self.turn, work.marks)
        if work.unscreened:
            await self._screen()
        if work.vouched:  # these addresses were fixed beforehand, so they can carry nothing that the job learns
            core.known.typed(self.turn.person.workspace, f"{work.text} {work.script}")
        output = await self._script() if work.script else ""
        if work.script and not work.text:
            self.end(State.DONE, output.strip() and block(output.strip()))
        elif work.script and not output.strip():
            self.end(State.SKIPPED, "")
        elif work.kind == "reminder":
            self.end(State.DONE, work.text)
        else:
            self._hand_over(output)

    async def _screen(self) -> None:
        work, core = self.run.work, self._core
        verdict = await self.turns.reception.screen.judge(self.turn, text := f"{work.text}\n{work.script}".strip())
        core.audit.record("verdict", self.run.person, verdict=verdict.action, by=verdict.by, turn=self.turn.id)
        if verdict.action == "block":
            raise RefusedError(f"Screening blocked it: {inline(verdict.reason)} The owner sets that: `RELAY_PROFILE`.")
        if verdict.action == "hold":
            deed = Deed("job", Effect.INSIDE, text, "", caution=inline(verdict.reason), theirs=False)
            await core.permits.obtain(deed, self.turn, conversation_of(self.turn))
        if verdict.marks:
            core.marks.add(conversation_of(self.turn), UNCLEARED)
        if (task := self.tasks.get(self.run.task or 0)) and (task.work.text, task.work.script) == (
            work.text,
            work.script,
        ):
            screened = replace(task.work.marked_by([UNCLEARED] * verdict.marks), unscreened=False)
            self.tasks.save(replace(task, work=screened))

    async def _script(self) -> str:
        """One in the background writes to a log, which its card follows and which outlasts an interruption."""
        run, minutes = self.run, self._core.settings.job_minutes
        self.turns.loop.calls.toolbox.take(self.turn, "bash")
        await self.undo.before_a_change(self.turn)
        self.runs.change(run, state=State.SCRIPT)
        command, log = run.work.script, f"{JOBS}/{run.id}.log"
        if not run.task:
            command = f"mkdir -p {JOBS}; find {JOBS}/*.log -mtime +7 -delete 2>&-; exec >{log} 2>&1\n{command}"
            self._card.tail = partial(self._tail, log)
        result = await self._core.sandboxes.call(self.turn, "bash", {"command": command}, seconds=60 * minutes)
        self._card.tail = None
        facts = {"action": "bash", "target": run.work.script, "exit_code": result.code, "turn": self.turn.id}
        self._core.audit.record("action", run.person, **facts)
        output = result.text if run.task else await self._tail(log) + result.text
        if result.code != 0:
            ending = (
                f"exit code {result.code}" if result.code else f"no result in {minutes:g} min (`RELAY_JOB_MINUTES`)"
            )
            shown = output.strip() and block(output.strip()[-LOG_TAIL:])
            raise RefusedError(f"Its command ended with {ending}.\n{shown}".strip())
        return output

    async def _tail(self, log: str) -> str:
        cut = f"[ $(wc -c <{log}) -le {LOG_TAIL} ] || echo '[The end of {log}]'"
        return (await self._core.sandboxes.call(self.turn, "bash", {"command": f"{cut}; tail -c{LOG_TAIL} {log}"})).text

    def _hand_over(self, output: str) -> None:
        run = self.run
        note = NOTE.format(stamp=prompt.stamp(time.time(), self.turn.zone), origin=ORIGINS[run.work.kind])
        note += " The files are read-only." * self.turn.only_looks
        parts = [note, run.work.text, run.given, output and f"[Its script printed]\n{output}"]
        with self._core.database.transaction():
            opening = [{"type": "text", "text": "\n\n".join(filter(None, parts))}]
            self.turns.conversations.transcript(self.turn.conversation).add("user", opening)
            self.runs.change(run, state=State.AGENT)
