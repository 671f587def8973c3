"""`relayctl resume`."""

from relay.state.audit import HOST
from relay.state.switches import Switches

from .stored import open_stored


def resume() -> None:
    """Lift an emergency /shutdown."""
    stored = open_stored()
    Switches(stored.database).unset("halted")
    stored.audit.record("resumed", HOST)
    print("The relay takes messages again.")
