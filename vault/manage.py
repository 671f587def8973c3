"""What the dashboard may do to the vault: add a credential for a public host, and remove one.

A relay that was taken over can call this, so a call names no address, path or sharing, and never changes an entry.
A stored secret therefore goes only where it went before. All the rest is for `relayctl vault` on the host.
"""

import re
from typing import Any

from sidecar.errors import RefusedError
from sidecar.hosts import host_of, parse_url
from sidecar.scope import ADMIN

from . import presets
from .credential import Credential, Kind
from .keeper import Keeper

KINDS = (Kind.BEARER, Kind.API_KEY, Kind.BASIC, Kind.QUERY)
LONGEST_SECRET, LONGEST_NAME, MOST_ENTRIES = 16_384, 253, 500
ON_THE_HOST = "Use `relayctl vault add` on the host."


class Manage:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper

    def presets(self) -> list[str]:
        return [name for name, entries in presets.PRESETS.items() if not entries[0].get("upstream")]

    def add(self, host: str, secret: str, kind: str = Kind.BEARER, label: str = "") -> list[str]:
        """For the admin. A preset brings its own kind and label. Returns the hosts that it now serves."""
        if len(secret) > LONGEST_SECRET or max(len(host), len(label)) > LONGEST_NAME:
            raise RefusedError(f"A secret may have {LONGEST_SECRET} characters at most, and a name {LONGEST_NAME}.")
        url = parse_url(host)
        if url.scheme != "https" or url.port != 443 or url.path != "/" or url.query_string:
            raise RefusedError(f"Only a bare HTTPS host can be added here, with no port or path. {ON_THE_HOST}")
        bases = presets.matching(host_of(url)) or [_plain(host_of(url), kind, label)]
        if any(base.get("upstream") for base in bases):
            raise RefusedError(f"{host_of(url)} is at a private address. {ON_THE_HOST}")
        added, held = [Credential(**base, secret=secret.strip()) for base in bases], self._keeper.credentials()
        if taken := [each.host for each in added if each.name in held]:
            raise RefusedError(f"The vault has a credential for {taken[0]} already. Remove it first.")
        if len(held) >= MOST_ENTRIES:
            raise RefusedError(f"The vault holds {MOST_ENTRIES} credentials. {ON_THE_HOST}")
        for each in added:
            self._keeper.add(each)
        return [each.host for each in added]

    def remove(self, host: str, owner: str = ADMIN) -> None:
        if owner != ADMIN and not owner.isdecimal():
            raise RefusedError(
                "Only a person's credential can be removed here. Use `relayctl vault remove` on the host."
            )
        name = host_of(parse_url(host))
        hosts = [each["host"] for each in presets.matching(name)] or [name]
        if not sum(self._keeper.remove(each, owner) for each in hosts):
            raise RefusedError(f"The vault has no credential of {owner} for {name}. A key in .env is removed there.")


def _plain(host: str, kind: str, label: str) -> dict[str, Any]:
    """With no upstream, the dialler refuses whatever private address the name may come to resolve to."""
    if not re.fullmatch(r".+\.[a-z][\w-]*", host):
        raise RefusedError(f"{host} is not a public host's name. {ON_THE_HOST}")
    if kind not in KINDS:
        raise RefusedError(f"The type is one of {', '.join(KINDS)} here. {ON_THE_HOST}")
    if kind != Kind.BEARER and not label:
        raise RefusedError(f"The {kind} type needs a name: that of the header, the user or the parameter.")
    return {"host": host, "kind": Kind(kind), "label": label * (kind != Kind.BEARER)}
