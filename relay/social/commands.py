"""`/social`. What it shows goes to the admin's chat, and into no conversation."""

from collections.abc import Awaitable
from dataclasses import dataclass

from relay.agent.prompt import stamp
from relay.commands import Menu, Request
from relay.outbox.quoting import inline
from sidecar.errors import RefusedError

from .running import Running
from .writes import State, shown

PAGE = 10
BUTTONS = [[("Queue", "/social queue"), ("Log", "/social log"), ("Run now", "/social run")]]
USAGE = "Write `/social queue`, `promote NUMBER`, `drop NUMBER`, `run`, `log` or `ask QUESTION`."


@dataclass
class SocialCommands:
    running: Running

    def run(self, request: Request) -> str | Menu | Awaitable[str | Menu]:
        ideas, (verb, rest) = self.running.ideas, [*request.text.split(maxsplit=1), "", ""][:2]
        number = int(digits) if (digits := rest.removeprefix("#")).isdecimal() and len(digits) < 12 else 0
        match verb.lower():
            case "":
                return self._overview(request)
            case "queue":
                return self._queue(max(number, 1))
            case "promote" if number:
                return ideas.show(number)
            case "post" if rest:
                paused: bool = self.running.core.switches.of()["work"] != "running"
                return ideas.promote(request.words[1], request.words[2:]) + " It waits for /resume." * paused
            case "drop" if number:
                return ideas.drop(number)
            case "log":
                return self._log(request)
            case "run":
                return self._beat()
            case "ask" if rest:
                return self._ask(rest)
        raise RefusedError(USAGE)

    def _overview(self, request: Request) -> Menu:
        running, core = self.running, self.running.core
        try:
            running.persona.character()
            last = running.heartbeat.last and stamp(running.heartbeat.last, core.zones.of(request.person.id))
            beats = f"The persona reads every {core.settings.social_minutes:g} min. Last: {last or 'not yet'}."
        except RefusedError as error:
            beats = str(error)
        counts = f"Services: {', '.join(running.networks.all())}. Queued ideas: {len(running.ideas.waiting())}."
        return Menu("\n".join([beats, counts, *running.heartbeat.problems()]), BUTTONS, own=False)

    def _queue(self, page: int) -> str | Menu:
        ideas, waiting = self.running.ideas, self.running.ideas.waiting()
        if not (listed := waiting[PAGE * (page - 1) : PAGE * page]):
            return "Nothing is queued. Ask me to queue an idea for a post."
        rows = [[(f"Review {n}", f"/social promote {n}"), (f"Drop {n}", f"/social drop {n}")] for n, *_ in listed]
        rows += [[("More", f"/social queue {page + 1}")]] * (len(waiting) > PAGE * page)
        return Menu("\n".join(f"{ideas.title(each)}: {inline(each.text, 100)}" for each in listed), rows, own=False)

    def _log(self, request: Request) -> Menu:
        zone, entries = self.running.core.zones.of(request.person.id), []
        for write in self.running.writes.find(most=PAGE):
            what = f"idea {write.idea}" if write.idea else f"reply to {inline(write.author, 60)}"
            result = f"\n{shown(write.result)}" * bool(write.result or write.state == State.SENT)
            heading = f"{stamp(write.at, zone)}, {write.service}, {what}: **{write.state}**"
            entries.append(f"{heading}\n{inline(write.text)}{result}")
        return Menu("\n\n".join(entries) or "The persona has published nothing yet.", [], own=False)

    async def _beat(self) -> Menu:
        report = await self.running.attend("heartbeat", self.running.heartbeat.beat(forced=True))
        return Menu(report, [BUTTONS[0][:2]], own=False)

    async def _ask(self, question: str) -> Menu:
        services = ", ".join(self.running.networks.all())
        opening = f"Your owner asks this in private, and gets your last message. Your services: {services}."
        work = self.running.persona.run(f"{opening}\n{question}", unattended=False)
        return Menu(f"**The persona**\n\n{await self.running.attend('question', work) or 'Done.'}", [], own=False)
