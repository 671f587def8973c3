"""`--json`, for every command that lists or reports."""

import json
from collections.abc import Iterable
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a script.")]


def fields(source: object, names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names.split()}


def report(as_json: bool, data: Any, lines: Iterable[str], empty: str = "") -> None:
    """Name each field of `data`, so that a secret that is later added beside them is not printed too."""
    if text := json.dumps(data, indent=2, default=str) if as_json else "\n".join(lines) or empty:
        print(text)
