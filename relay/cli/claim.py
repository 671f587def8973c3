"""`relayctl claim`."""

from relay.manage.site import Site
from relay.people.codes import Codes
from relay.people.door import claim_notice


def claim() -> None:
    """Print a new code that makes its sender the admin."""
    stored = Site.open()
    print(claim_notice(Codes(stored.database), stored.username))
    if admin := stored.roster.admin():
        print(f"Whoever sends it replaces the present admin, {admin}.")
