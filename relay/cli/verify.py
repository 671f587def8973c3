"""`relayctl verify`, and how every live check prints its findings and exits."""

import asyncio
import contextlib
import json
from collections.abc import Iterator
from typing import Annotated, Any, NoReturn

import typer

from sidecar.errors import PlainError

from .progress import progress
from .report import AsJson

MARKS = {"holds": ("ok  ", "green"), "broken": ("FAIL", "red"), "unknown": ("??  ", "yellow")}


def verify(
    as_json: AsJson = False,
    only: Annotated[list[int] | None, typer.Option(min=1, max=6, help="Check only this promise. Repeatable.")] = None,
    runtime: Annotated[str, typer.Option(help="Play it through this runtime. [default: RELAY_RUNTIME]")] = "",
) -> None:
    """Play a hostile model against this install. Exits 0 if every promise holds, 1 if not, 2 if it cannot tell."""
    from relay.stage.verify import examine

    with or_cannot_tell(as_json):
        findings = asyncio.run(examine(numbers := only or range(1, 7), runtime))
    promises = [{"number": number} | vars(each) for number, each in zip(numbers, findings, strict=True)]
    conclude(promises, {"promises": promises} if as_json else None)


@contextlib.contextmanager
def or_cannot_tell(as_json: bool) -> Iterator[None]:
    try:
        with progress("Checking"):
            yield
    except PlainError as error:
        print(json.dumps({"error": str(error)}) if as_json else f"The check could not run. {error}")
        raise typer.Exit(2) from error


def conclude(findings: list[dict[str, Any]], document: dict[str, Any] | None) -> NoReturn:
    if document:
        print(json.dumps(document))
    for each in () if document else findings:
        (word, colour), label = MARKS[each["state"]], f"{each['number']}." if "number" in each else f"{each['name']}:"
        typer.secho(f"{word} {label} {each['promise']} {each['evidence']}".strip(), fg=colour)
    states = {each["state"] for each in findings}
    raise typer.Exit(1 if "broken" in states else 2 if "unknown" in states else 0)
