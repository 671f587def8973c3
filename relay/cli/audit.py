"""`relayctl audit`."""

import json
from typing import Annotated

import typer

from relay.state.audit import audit as table

from .stored import open_stored


def audit(last: Annotated[int, typer.Option(min=1)] = 50) -> None:
    """Show the newest entries of the audit log."""
    rows = open_stored().database.run(table.select().order_by(table.c.id.desc()).limit(last)).all()
    for row in reversed(rows):
        print(json.dumps({"at": row.at, "event": row.event, "person": row.person, **row.details}))
