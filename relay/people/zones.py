"""Each person's time zone. It is kept by name, since an offset is wrong for half of the year."""

import functools
import os
import zoneinfo
from zoneinfo import ZoneInfo

from relay.state.switches import Switches
from sidecar.errors import RefusedError


class Zones:
    def __init__(self, switches: Switches) -> None:
        self._switches = switches
        try:
            self._usual = ZoneInfo(os.environ.get("TZ", "").removeprefix(":") or "UTC")
        except (LookupError, ValueError, OSError):
            self._usual = ZoneInfo("UTC")

    def of(self, person: int) -> ZoneInfo:
        return ZoneInfo(name) if (name := self._switches.of(person).get("timezone")) else self._usual

    def set(self, person: int, zone: ZoneInfo) -> None:
        self._switches.set("timezone", zone.key, person)


def named(typed: str) -> ZoneInfo:
    """By its full name or its city, in any case."""
    if name := _names().get("_".join(typed.lower().split())):
        return ZoneInfo(name)
    raise RefusedError(
        "That is not a time zone's name. Give one such as Europe/Berlin, or the large city that it is named after. "
        "An offset or an abbreviation would be wrong when the clocks change."
    )


@functools.cache
def _names() -> dict[str, str]:
    regional = sorted(name for name in zoneinfo.available_timezones() if "/" in name and not name.startswith("Etc/"))
    cities = {name.rpartition("/")[2].lower(): name for name in reversed(regional) if not name.startswith("Brazil/")}
    return cities | {name.lower(): name for name in regional} | {"utc": "UTC"}
