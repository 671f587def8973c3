"""`relayctl account events`."""

from relay.account.tables import KINDS


def events() -> None:
    """List the kinds of event that a webhook can get."""
    print("\n".join(f"{kind:16} {about}" for kind, about in KINDS.items()))
