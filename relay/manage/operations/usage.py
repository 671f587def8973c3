"""Tokens and money. Days are those of UTC, as the caps' are."""

from datetime import date, timedelta
from typing import Any, Literal

from pydantic import Field

from relay.manage.site import Site
from relay.manage.table import Given, reads
from relay.model import ledger

SUMS = ("dollars", "input", "cached", "output")
Period = Literal["day", "week", "month"]


class Span(Given):
    by: Period = "day"
    last: int | None = Field(None, ge=1, le=366, description="How many periods. By default 30 days, or else 12.")


def start_of(day: date, by: Period) -> date:
    return day.replace(day=1) if by == "month" else day - timedelta(day.weekday() if by == "week" else 0)


def starts(today: date, by: Period, count: int) -> list[date]:
    found = [start_of(today, by)]
    while len(found) < count:
        found.insert(0, start_of(found[0] - timedelta(1), by))
    return found


@reads
def usage(site: Site, given: Span) -> dict[str, Any]:
    """What was spent in each day, week or month, and in that whole time by model and by person."""

    def totals(column: str, since: str) -> list[dict[str, Any]]:
        return [row._asdict() for row in ledger.totals(site.database, column, since)]

    days = starts(date.fromisoformat(ledger.today()), given.by, given.last or (30 if given.by == "day" else 12))
    periods, since = {day: dict.fromkeys(SUMS, 0) for day in days}, days[0].isoformat()
    for row in totals("day", since):
        if period := periods.get(start_of(date.fromisoformat(row["key"]), given.by)):
            period |= {name: period[name] + row[name] for name in SUMS}
    return {
        "by": given.by,
        "periods": [{"key": day.isoformat(), **sums} for day, sums in periods.items()],
        "models": totals("what", since),
        "people": [row | {"name": site.roster.name(row["key"])} for row in totals("person", since)],
        "today": sum(row["dollars"] for row in totals("day", ledger.today())),
        "month": sum(row["dollars"] for row in totals("day", ledger.month_start())),
        "daily_cap": site.settings.daily_dollars,
        "monthly_cap": site.settings.monthly_dollars,
    }
