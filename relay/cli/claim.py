"""`relayctl claim`."""

from relay.people.codes import Codes
from relay.people.door import claim_notice

from .stored import open_stored


def claim() -> None:
    """Print a new code that makes its sender the admin."""
    stored = open_stored()
    print(claim_notice(Codes(stored.database), stored.username))
    if admin := stored.roster.admin():
        print(f"Whoever sends it replaces the present admin, {admin}.")
