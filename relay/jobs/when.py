"""When a task is due. Pure."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim

DAY = 86_400
UNITS = {"week": 7 * DAY, "day": DAY, "hour": 3600, "minute": 60, "second": 1}


@dataclass(frozen=True)
class When:
    kind: Literal["once", "every", "cron", "after", "webhook"]
    at: float = 0  # the one time, or the first
    seconds: float = 0
    cron: str = ""
    after: tuple[int, ...] = ()
    zone: str = ""  # only if one was named; else it follows its person's

    def next(self, now: float, theirs: ZoneInfo) -> float | None:
        """The first time after `now`, so that all which a stopped relay has missed make one late run."""
        zone = self.zone_or(theirs)
        if self.kind == "cron":
            times = (each.timestamp() for each in CronSim(self.cron, datetime.fromtimestamp(now, zone)))
            return next((at for at in times if at > now), None)  # an hour that the clocks repeat lies behind us
        if self.at > now or self.kind != "every":
            return self.at if self.at > now else None
        steps = math.floor((now - self.at) / self.seconds)
        clock = ZoneInfo("UTC") if self.seconds % DAY else zone
        return next(at for step in range(steps, steps + 3) if (at := later(self.at, step * self.seconds, clock)) > now)

    def zone_or(self, theirs: ZoneInfo) -> ZoneInfo:
        return ZoneInfo(self.zone) if self.zone else theirs

    def __str__(self) -> str:
        match self.kind:
            case "every":
                return f"every {span(self.seconds).removeprefix('1 ')}"
            case "cron":
                return CronSim(self.cron, datetime.now()).explain().replace("At", "at", 1).replace("Every", "every", 1)
            case "after":
                return f"after task {' and '.join(map(str, self.after))}"
        return "once" if self.kind == "once" else "on a webhook"


def later(at: float, seconds: float, zone: ZoneInfo) -> float:
    """Whole days keep the time of day when the clocks change."""
    if seconds % DAY:
        return at + seconds
    return (datetime.fromtimestamp(at, zone) + timedelta(seconds=seconds)).timestamp()


def span(seconds: float) -> str:
    unit = next((name for name, size in UNITS.items() if seconds >= size and not seconds % size), "second")
    return f"{(count := seconds / UNITS[unit]):g} {unit}{'s' * (count != 1)}"
