"""Reads a time as people and models write it. Pure. What could mean two things is refused, never guessed."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from relay.people import zones
from sidecar.errors import RefusedError

from .when import DAY, UNITS, When, later

EXAMPLES = (
    "`in 20 minutes`, `tomorrow 9:00`, `2027-04-01 09:00 America/New_York`, `every 2 hours`, `every weekday 8:30`, "
    "`cron 0 9 1 * *`, `after 3` (a task) or `webhook`"
)
SHORTEST_REPEAT, FURTHEST = 60, 50 * 365 * DAY
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
DAY_SETS = {"day": "*", "daily": "*", "weekday": "1-5", "weekend": "6,0"}

UNIT = r"(?:w(?:eeks?)?|d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
PART = rf"\d{{1,9}}(?:\.\d{{1,3}})? ?{UNIT}"
SPAN = rf"(?P<span>(?:{PART}|an? {UNIT})(?:(?: and | )?{PART})*|(?:week|day|hour|minute)\b)"
WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?\b"
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b"
)
NTH = r"\d\d?(?:st|nd|rd|th)?"
DATE = rf"today|tomorrow|{WEEKDAY}|\d{{4}}-\d\d-\d\d|(?:{NTH} {MONTH}|{MONTH} {NTH})(?:,? \d{{4}})?"
TIME = r"(?:at )?(?P<time>noon|\d\d?(?:[:.]\d\d)? ?[ap]\.?m\.?|\d\d?[:.]\d\d(?::\d\d)?|(?<=at )\d\d?(?![:.]\d))"
DAYS = rf"(?P<days>daily|day|weekdays?|weekends?|{WEEKDAY}(?:(?:, ?| and ){WEEKDAY})*)"
EVERY = r"(?:every |(?:on )?(?=daily|weekends|[a-z]+days))"
FIELD = rf"(?:[\d*,/#-]|\b(?:{'|'.join(WEEKDAYS + MONTHS)})\b|lw?\b)+"
ZONE = r"(?: (?P<zone>(?:Africa|America|Antarctica|Asia|Atlantic|Australia|Europe|Indian|Pacific|US)/[\w/-]+|UTC))?"
ABBREVIATION = r"(?:GMT|[ECMP][SD]?T|[CEW]ES?T|[BIJ]ST|AE[SD]T)\b"
OFFSET = re.compile(rf"\d:\d\d(?:Z\b|[+-]\d\d)|\d ?(?:[ap]m|[AP]M)? (?:UTC[+-]|{ABBREVIATION})")
# What follows a time must not be more of it, or we would have read only half.
WORDS_OF_TIME = rf"(?:to(?:day|night|morrow)|morning|afternoon|evening|night|{WEEKDAY}|week(?:day|end)?s?|month|year)\b"
LEADING = r"(?:(?:on|in|at|to|and|or|of|until|through|from|this|next|each|the|-|–)\s*)"
MORE_TIME = re.compile(
    rf"\A,?\s+(?:{LEADING}*(?:{WORDS_OF_TIME}|\d+(?:st|nd|rd|th|[ap]m|:\d\d|/\d+)\b|(?!may\b){MONTH}|a\shalf\b)"
    rf"|{LEADING}+\d|(?:every|daily|except|midnight|[ap]\.?m|gmt|[ecmp][sd]t|ces?t|bst)\b)",
    re.IGNORECASE,
)
LATE_DAY = re.compile(rf"\b(?:tomorrow|tonight|(?:on|every|next|this)\s+{WORDS_OF_TIME}|every\sday)\W*\Z", re.I)
Fields = dict[str, str]


def parse(text: str, now: float, theirs: ZoneInfo) -> tuple[When, str]:
    """The time that `text` opens with, and the rest of it."""
    text = text.strip()
    for pattern, read in FORMS:
        if found := pattern.match(text):
            if OFFSET.search(text, 0, found.end() + 5):
                break
            rest, undated = text[found.end() :], read is _on and not found["date"]
            if rest[:1] != ":" and (MORE_TIME.match(rest) or (undated and LATE_DAY.search(rest[-40:]))):
                raise RefusedError(f"I can read only part of that time. Write it like {EXAMPLES}, then a colon.")
            named = zones.named(found["zone"]) if found["zone"] else None
            when = read(found.groupdict(""), datetime.fromtimestamp(now, named or theirs))
            if when.kind == "once" and when.at <= now:
                raise RefusedError(f"That time has passed: it is {datetime.fromtimestamp(now, named or theirs):%c}.")
            return replace(when, zone=named.key if named else ""), rest.lstrip(",: \n")
    if OFFSET.search(text, 0, 60):
        raise RefusedError("Name the zone, as in `09:00 America/New_York`. An offset is wrong when the clocks change.")
    raise RefusedError(f"I cannot read that time. Write it like {EXAMPLES}.")


def parse_whole(text: str, now: float, theirs: ZoneInfo) -> When:
    when, rest = parse(text, now, theirs)
    if rest:
        raise RefusedError(f"I cannot read the end of that time. Write it like {EXAMPLES}.")
    return when


def seconds_in(text: str) -> float:
    if not re.fullmatch(SPAN.replace(" ", r"\s+").replace(r"\s+?", r"\s*"), text := text.strip().lower()):
        raise RefusedError("Write a length of time, such as `10m`, `2 hours` or `1 day`.")
    sizes = {name[0]: size for name, size in UNITS.items()}
    parts = re.findall(rf"([\d.]*)\s*(?<![a-z])({UNIT})", text)
    if not 0 < (seconds := sum(float(count or 1) * sizes[unit[0]] for count, unit in parts)) <= FURTHEST:
        raise RefusedError("A length of time must be between a second and fifty years.")
    return seconds


def _in(fields: Fields, now: datetime) -> When:
    return When("once", _from(now, seconds_in(fields["span"]), fields["time"]))


def _every(fields: Fields, now: datetime) -> When:
    if (seconds := seconds_in(fields["span"])) < SHORTEST_REPEAT:
        raise RefusedError("A task can repeat once a minute at most.")
    if seconds >= DAY and fields["span"].isalpha() and not fields["time"]:
        raise RefusedError("Add a time of day, as in `every day 9:00`.")
    return When("every", _on(fields, now).at if fields["time"] else _from(now, seconds, ""), seconds)


def _from(now: datetime, seconds: float, clock: str) -> float:
    assert isinstance(now.tzinfo, ZoneInfo)
    then = datetime.fromtimestamp(later(now.timestamp(), seconds, now.tzinfo), now.tzinfo)
    return (datetime.combine(then.date(), _clock(clock), now.tzinfo) if clock else then).timestamp()


def _weekly(fields: Fields, now: datetime) -> When:
    clock, days = _clock(fields["time"]), fields["days"].lower()
    listed = DAY_SETS.get(days.removesuffix("s")) or ",".join(each[:3] for each in re.findall(WEEKDAY, days))
    return When("cron", cron=f"{clock.minute} {clock.hour} * * {listed}")


def _cron(fields: Fields, now: datetime) -> When:
    try:
        next(CronSim(expression := " ".join(fields["cron"].split()), now))
    except (CronSimError, StopIteration) as error:
        raise RefusedError(f"That cron line is wrong: {str(error).lower() or 'it never comes'}.") from error
    return When("cron", cron=expression)


def _on(fields: Fields, now: datetime) -> When:
    """The first such moment that is still to come."""
    clock, written = _clock(fields["time"]), fields.get("date", "").lower()
    if not (moments := [datetime.combine(day, clock, now.tzinfo).timestamp() for day in _days(written, now.date())]):
        raise RefusedError("There is no such date.")
    if (at := next((each for each in moments if each > now.timestamp()), moments[0])) > now.timestamp() + FURTHEST:
        raise RefusedError("That is more than fifty years away.")
    return When("once", at)


def _days(written: str, today: date) -> list[date]:
    ahead = {"": (0, 1), "today": (0,), "tomorrow": (1,)}.get(written)
    if written[:3] in WEEKDAYS:
        ahead = (first := (WEEKDAYS.index(written[:3]) - today.weekday()) % 7, first + 7)
    if ahead:
        return [today + timedelta(days) for days in ahead]
    numbers, found = [int(each) for each in re.findall(r"\d+", written)], []
    if month := re.search(MONTH, written):
        years = numbers[1:] or range(today.year, today.year + 5)
        candidates = [[year, MONTHS.index(month[0][:3]) + 1, numbers[0]] for year in years]
    for each in candidates if month else [numbers]:
        with contextlib.suppress(ValueError):
            found.append(date(*each))
    return [day for day in found if day.year > 1970]


def _clock(written: str) -> time:
    hour, minute, second, *_ = [*map(int, re.findall(r"\d+", written.lower().replace("noon", "12"))), 0, 0]
    half = {"am": 0, "pm": 12}.get(written.replace(".", "")[-2:].lower())
    if written in list("123456"):
        raise RefusedError(f"Write {written}am or {written}pm.")
    if hour > (23 if half is None else 12) or max(minute, second) > 59:
        raise RefusedError(f"{written} is not a time of day.")
    return time(hour if half is None else hour % 12 + half, minute, second)


def _after(fields: Fields, now: datetime) -> When:
    return When("after", after=tuple(sorted({int(each) for each in re.findall(r"\d+", fields["tasks"])})))


def _form(pattern: str) -> re.Pattern[str]:
    """A space stands for any white space."""
    spaced = f"{pattern}{ZONE}".replace(" ?", r"\s*").replace(" ", r"\s+").replace(r"(?<=at\s+)", r"(?<=at\s)")
    return re.compile(rf"{spaced}(?=[\s,:]|$)", re.IGNORECASE | re.ASCII)


FORMS: list[tuple[re.Pattern[str], Callable[[Fields, datetime], When]]] = [
    (_form(rf"(?:in|after) {SPAN}(?: {TIME})?"), _in),
    (_form(rf"{EVERY}{DAYS},? {TIME}"), _weekly),
    (_form(rf"{TIME} {EVERY}{DAYS}"), _weekly),
    (_form(rf"every {SPAN}(?: {TIME})?"), _every),
    (_form(rf"(?:cron )?(?P<cron>{FIELD}(?: {FIELD}){{4}})"), _cron),
    (_form(rf"(?:on )?(?P<date>{DATE})(?:T|,? ){TIME}"), _on),
    (_form(rf"{TIME}(?: (?:on )?(?P<date>{DATE}))?"), _on),
    (_form(r"after (?:tasks? )?(?P<tasks>\d{1,9}(?:(?:, ?| and )\d{1,9}){0,9})"), _after),
    (_form("(?:on (?:a )?)?webhook"), lambda fields, now: When("webhook")),
]
