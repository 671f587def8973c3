"""`relayctl resume`."""

from relay.manage.site import Site
from relay.state.audit import HOST
from relay.state.switches import Switches


def resume() -> None:
    """Lift an emergency /shutdown."""
    stored = Site.open()
    Switches(stored.database).unset("halted")
    stored.audit.record("resumed", HOST)
    print("The relay takes messages again.")
