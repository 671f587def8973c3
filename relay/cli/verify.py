"""`relayctl verify`."""

import asyncio
import json
from typing import Annotated

import typer

from sidecar.errors import PlainError


def verify(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    only: Annotated[list[int] | None, typer.Option(min=1, max=6, help="Check only this promise. Repeatable.")] = None,
) -> None:
    """Play a hostile model against this install. Exits 0 if every promise holds, 1 if not, 2 if it cannot tell."""
    from relay.stage.verify import examine

    try:
        findings = asyncio.run(examine(only or range(1, 7)))
    except PlainError as error:
        print(json.dumps({"error": str(error)}) if as_json else f"The check could not run. {error}")
        raise typer.Exit(2) from error
    if as_json:
        print(json.dumps({"promises": [vars(each) for each in findings]}))
    for each in () if as_json else findings:
        word, colour = {"holds": ("ok  ", "green"), "broken": ("FAIL", "red"), "unknown": ("??  ", "yellow")}[
            each.state
        ]
        typer.secho(f"{word} {each.number}. {each.promise} {each.evidence}".strip(), fg=colour)
    states = {each.state for each in findings}
    raise typer.Exit(1 if "broken" in states else 2 if "unknown" in states else 0)
