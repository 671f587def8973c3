"""Days, times and repeats, between a person's words and Calendar's. An offset is never guessed."""

import re
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from sidecar.errors import RefusedError

from .api import Json

DAY = timedelta(days=1)
UNITS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
WEEKDAYS = {each[:2].upper(): each for each in ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")}


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError) as error:
        raise RefusedError(f"There is no time zone {name!r}. Name one such as Europe/Berlin.") from error


def parsed(text: str, zone: ZoneInfo) -> date:
    """A day, or a `datetime` in that zone."""
    if text.startswith("9999"):  # a usual way to say "no end", but no day can follow its last
        raise RefusedError("Give a year before 9999.")
    try:
        if len(text) <= len("2030-01-31"):
            return date.fromisoformat(text)
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return moment.astimezone(zone)
    except (ValueError, OverflowError) as error:
        raise RefusedError(f"Write {text!r} as 2030-01-31, or as 2030-01-31T14:00.") from error
    if (moment := moment.replace(tzinfo=zone)).utcoffset() != moment.replace(fold=1).utcoffset():
        raise RefusedError(f"The clocks in {zone} skip or repeat {text}. Choose another time, or add its offset.")
    return moment


def bound(text: str, zone: ZoneInfo, closing: bool = False) -> str:
    """One end of a range, which takes in the whole of a day."""
    if not isinstance(when := parsed(text, zone), datetime):
        when = datetime.combine(when + DAY * closing, time(), zone)
    return when.isoformat()


def span(start: date, end: date, zone: ZoneInfo) -> Json:
    """A person names the last day, and Calendar the day after."""
    if isinstance(start, datetime) != isinstance(end, datetime):
        raise RefusedError("Give start and end both as days, or both with a time.")
    if length(start, end) < timedelta():
        raise RefusedError("The end is before the start.")
    if not isinstance(start, datetime):
        return {"start": {"date": start.isoformat()}, "end": {"date": (end + DAY).isoformat()}}
    return {
        name: {"dateTime": each.isoformat(), "timeZone": zone.key} for name, each in (("start", start), ("end", end))
    }


def ends(event: Json, zone: ZoneInfo) -> tuple[date, date]:
    """The reverse of `span`."""
    if event["start"].get("date"):
        return parsed(event["start"]["date"], zone), parsed(event["end"]["date"], zone) - DAY
    return parsed(event["start"]["dateTime"], zone), parsed(event["end"]["dateTime"], zone)


def length(start: date, end: date) -> timedelta:
    if isinstance(start, datetime) and isinstance(end, datetime):  # within one zone, Python subtracts by the clock
        return end.astimezone(UTC) - start.astimezone(UTC)
    return end - start


def later(start: date, by: timedelta) -> date:
    return (start.astimezone(UTC) + by).astimezone(start.tzinfo) if isinstance(start, datetime) else start + by


def when_in_words(event: Json, zone: ZoneInfo) -> str:
    start, end = ends(event, zone)
    first, last = (f"{each:%a} {each.day} {each:%b %Y}" for each in (start, end))
    if not isinstance(start, datetime):
        return f"{first}{f' to {last}' * (first != last)}, all day"
    return f"{first}, {start:%H:%M} to {f'{last}, ' * (first != last)}{end:%H:%M} ({zone})"


def repeats_in_words(rule: str) -> str:
    """A rule with any part that has no words here is shown as it is."""
    parts = dict(each.partition("=")[::2] for each in rule.removeprefix("RRULE:").split(";"))
    if len(parts) <= rule.count(";") or {"COUNT", "UNTIL"} <= parts.keys():  # words would hide one of the two
        return rule
    unit, interval = UNITS.get(parts.pop("FREQ", "")), parts.pop("INTERVAL", "1")
    days = ", ".join(WEEKDAYS.get(each, each) for each in parts.pop("BYDAY", "").split(","))
    count, until = (
        parts.pop("COUNT", ""),
        re.sub(r"^(\d{4})(\d\d)(\d\d)(T\d{6}Z?)?$", r"\1-\2-\3", parts.pop("UNTIL", "")),
    )
    every = f"every {unit}" if interval == "1" else f"every {interval} {unit}s"
    ending = f"{count} times" if count else f"until {until}" if until else "with no end"
    return rule if parts or not unit else f"{every}{days and f' on {days}'}, {ending}"
