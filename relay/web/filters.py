"""How templates show times, numbers and cells."""

import math
from datetime import UTC, date, datetime
from typing import Any

from jinja2.filters import do_filesizeformat
from markupsafe import Markup, escape

from relay.model.ledger import money
from relay.outbox.quoting import visible


def when(moment: float | str | None) -> str:
    """Seconds since 1970 or ISO 8601, in the relay's time zone."""
    if not moment:
        return "never"
    at = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment, UTC)
    return f"{at.astimezone():%-d %b %Y, %H:%M}"


def day(start: str, by: str) -> str:
    return date.fromisoformat(start).strftime("%b %Y" if by == "month" else "%-d %b")


def short(count: float) -> str:
    count = float(f"{count:.3g}")
    unit, letter = next((each for each in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if count >= each[0]), (1, ""))
    return f"{count / unit:g}{letter}"


def ceiling(value: float) -> float:
    """A round top for a chart, whose half is round too."""
    unit = 10.0 ** math.floor(math.log10(value or 2))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10, 20) if step * unit >= (value or 2))


def labelled(cells: Markup, headings: list[str]) -> Markup:
    """Gives each cell its heading, which a phone shows beside it. Text in cells is escaped, so `<td` is ours."""
    first, *rest = str(cells).split("<td")
    for heading, cell in zip(headings + [""] * len(rest), rest, strict=False):
        kind = "number" if heading.startswith("#") else "text" if heading else "actions"
        first += f'<td data-label="{escape(heading.lstrip("#"))}" data-kind="{kind}"{cell}'
    return Markup(first)


FILTERS: dict[str, Any] = {each.__name__: each for each in (when, day, short, ceiling, labelled, money, visible)}
FILTERS |= {"number": "{:,}".format, "size": do_filesizeformat}
