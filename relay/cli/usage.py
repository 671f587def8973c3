"""`relayctl usage`."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated

import typer

from relay.manage.site import Site
from relay.model import ledger

from .report import AsJson, fields, report


class By(StrEnum):
    DAY = "day"
    USER = "user"
    MODEL = "model"
    TURN = "turn"
    TASK = "task"


COLUMNS = {By.USER: "person", By.MODEL: "what", By.TASK: "job"}


def usage(
    by: Annotated[By, typer.Option(case_sensitive=False, help="One line for each of these.")] = By.DAY,
    days: Annotated[int | None, typer.Option(min=1, max=36_500, help="How far back. [default: this month]")] = None,
    user: Annotated[int | None, typer.Option(min=1, max=1 << 62, help="Only this Telegram id.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the tokens and money that were spent."""
    since = (datetime.now(UTC) - timedelta(days - 1)).date().isoformat() if days else ledger.month_start()
    database = Site.open().database
    rows = ledger.totals(database, COLUMNS.get(by, by.value), since, user)
    total = sum(row.dollars for row in ledger.totals(database, "day", since, user))
    parts = [fields(row, "key dollars input cached output") for row in rows]
    lines = [
        *(f"{row.key}: {ledger.in_words(row)}" for row in rows),
        f"In all, since {since} (UTC): {ledger.money(total)}",
    ]
    report(as_json, {"since": since, "by": by, "dollars": total, "rows": parts}, lines)
