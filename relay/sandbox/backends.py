"""Which kind of sandbox this installation has."""

import sys

from relay.settings import Settings
from sidecar.errors import SetupError
from sidecar.home import Home

from .bubblewrap import Bubblewrap
from .docker import Docker
from .pool import Backend


def choose(home: Home, settings: Settings) -> Backend:
    return Docker(home) if settings.in_containers else native(home)


def native(home: Home, platform: str = sys.platform) -> Bubblewrap:
    if platform == "darwin":
        from .seatbelt import Seatbelt

        return Seatbelt(home)
    if platform != "linux":
        raise SetupError("Native mode needs Linux or macOS. Use Compose, or on Windows WSL2.")
    return Bubblewrap(home)
