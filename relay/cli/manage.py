"""`relayctl manage`."""

import asyncio
import difflib
import inspect
import sys
from typing import Annotated, Any

import typer

from relay.manage.operations import everything
from relay.manage.site import Site
from relay.manage.table import Operation
from sidecar.errors import RefusedError

from .dashboard import ask_relay, is_running
from .report import AsJson, report


def manage(
    operation: Annotated[str, typer.Argument(help="Without one, they are listed.")] = "",
    arguments: Annotated[list[str] | None, typer.Argument(help="NAME=VALUE. NAME=- reads standard input.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run any operation of the dashboard and the API."""
    operations, name = everything(), operation.replace("-", "_")
    if not name:
        listed = [_about(each) for each in sorted(operations.values(), key=lambda each: each.area)]
        return report(as_json, listed, map("{usage}\n    {about} ({scope})".format_map, listed))
    if name not in operations:
        hint = "".join(f"Did you mean `{each}`? " for each in difflib.get_close_matches(name, operations, 1))
        raise RefusedError(f"There is no operation `{name[:40]}`. {hint}`relayctl manage` lists them.")
    if not all("=" in each for each in arguments or []):
        raise RefusedError(f"Write it as: relayctl manage {_about(operations[name])['usage']}")
    words = [each.partition("=")[::2] for each in arguments or []]
    pairs = [(key, sys.stdin.read().removesuffix("\n") if value == "-" else value) for key, value in words]
    result = run(name, **operations[name].from_text(pairs))
    return report(as_json or not isinstance(result, str), result, [str(result)])


def run(name: str, /, **arguments: Any) -> Any:
    """In the running relay, if there is one."""
    if is_running():
        return ask_relay("run", operation=name, arguments=arguments)
    return asyncio.run(everything()[name].run(Site.open(), arguments, "relayctl"))


def _about(operation: Operation) -> dict[str, str]:
    fields = operation.params.model_fields.items()
    usage = " ".join([operation.name, *(f"{key}=…" if each.is_required() else f"[{key}=…]" for key, each in fields)])
    about = " ".join((inspect.getdoc(operation.handler) or "").split())
    return {"name": operation.name, "usage": usage, "scope": operation.scope, "about": about}
