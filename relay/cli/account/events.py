"""`relayctl account events`."""

from relay.account.tables import KINDS
from relay.cli.report import AsJson, report


def events(as_json: AsJson = False) -> None:
    """List the kinds of event that a webhook can get."""
    rows = [{"kind": kind, "about": about} for kind, about in KINDS.items()]
    report(as_json, rows, map("{kind:16} {about}".format_map, rows))
