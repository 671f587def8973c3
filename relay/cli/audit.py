"""`relayctl audit`."""

import json
from collections import deque
from typing import Annotated

import typer

from relay.manage.site import Site
from relay.outbox.quoting import visible
from relay.state.chain import Chain
from sidecar.errors import RefusedError
from sidecar.home import Home

from .progress import progress
from .report import AsJson, report

audit = typer.Typer(help="Search and verify the record of every verdict, approval and action.")


@audit.command()
def search(
    text: Annotated[str, typer.Argument(help="Words that an entry must hold, in any case.")] = "",
    event: Annotated[str, typer.Option(help="Such as action, request, policy, approval or verdict.")] = "",
    person: Annotated[int | None, typer.Option(help="A Telegram id.")] = None,
    last: Annotated[int, typer.Option(min=1, help="How many of the newest matches to show.")] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Print the lines as they are stored.")] = False,
) -> None:
    """Show matching entries, oldest first."""
    found: deque[str] = deque(maxlen=last)
    for place, line in _sealed().lines():
        try:
            entry = json.loads(line)
            head = f"{entry['at'][:19]}Z {entry['person']} {entry['event']}"
        except (ValueError, LookupError, TypeError) as error:
            raise RefusedError(f"The audit log is damaged at {place}.") from error
        details = {name: value for name, value in entry.items() if name not in ("id", "at", "person", "event", "hash")}
        shown = " ".join(
            [head, *(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in details.items())]
        )
        if text.lower() in shown.lower() and event in ("", entry["event"]) and person in (None, entry["person"]):
            found.append(line.decode() if as_json else visible(shown))
    print("\n".join(found) or "No entry matches." * (not as_json))


@audit.command()
def verify(as_json: AsJson = False) -> None:
    """Check that no entry was changed, removed or added."""
    with progress("Checking the audit log"):
        count, last_hash = _sealed().verify()
    line = f"{count} entries are whole. The last hash is {last_hash or 'none'}"
    report(as_json, {"entries": count, "last_hash": last_hash or None}, [line])


def _sealed() -> Chain:
    chain = Chain(Home.from_environment(), Site.open().database)
    chain.seal()
    return chain
