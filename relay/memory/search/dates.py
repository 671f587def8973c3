"""Turns the time of an entry, and a date named in a query, into terms that meet in the word index."""

import contextlib
import re
from datetime import UTC, date, datetime, timedelta

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
DAY, YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b", r"(?:,? ?(?P<year>\d{4}))"
FORMS = [
    re.compile(form)
    for form in (
        r"(?P<year>\d{4})[-/年](?P<month>\d\d?)(?:[-/月](?P<day>\d\d?))?",
        r"(?P<month>\d\d?)月(?P<day>\d\d?)?",
        r"\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        rf"\b{DAY} (?:of )?{MONTH}{YEAR}?",
        rf"\b{MONTH} {DAY}{YEAR}?",
        rf"\b{MONTH}{YEAR}",
        rf"\b(?:in|of|during|last|early|late) {MONTH}",  # "may" and "march" alone are verbs
    )
]
DAYS_AGO = {"today": range(1), "yesterday": range(1, 2), "last week": range(3, 14)}
TOLD_WITHIN = range(-1, 8)  # people tell of a day in the week after it, and their day is not UTC's


def stamps(at: float) -> list[str]:
    with contextlib.suppress(ValueError, OverflowError, OSError):
        day = datetime.fromtimestamp(at, UTC).date()
        return [_stamp(day, *precision) for precision in ((True, True), (True, False), (False, True), (False, False))]
    return []


def named(query: str, today: date) -> list[list[str]]:
    """Ever wider spans around the date, each as the stamps within it. The nearer an entry, the more spans hold it."""
    for form in FORMS:
        if found := form.search(query):
            with contextlib.suppress(ValueError, OverflowError):
                return _spans(**found.groupdict())
    for words, days in DAYS_AGO.items():
        if words in query:
            return [[_stamp(today - timedelta(ago), True, True) for ago in days]]
    return []


def _spans(month: str, day: str | None = None, year: str | None = None) -> list[list[str]]:
    number = int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1
    start = date(int(year or 2000), number, int(day or 1))  # any leap year will do
    if day:
        near = [[_stamp(start + timedelta(after), bool(year), True) for after in span] for span in ([0], TOLD_WITHIN)]
        return [*near, [_stamp(start, bool(year), False)]]
    whole, following = _stamp(start, bool(year), False), (start + timedelta(31)).replace(day=1)
    return [[whole], [whole, *(_stamp(following + timedelta(after), bool(year), True) for after in TOLD_WITHIN)]]


def _stamp(day: date, with_year: bool, with_day: bool) -> str:
    return f"{day.year if with_year else ''}-{day.month}-{day.day if with_day else ''}"
