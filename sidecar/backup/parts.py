"""What each part holds. `python -m sidecar.backup.parts HEADER` prints the launcher's, from its helper container.

A store travels opened, inside the sealed part, so that a restore needs no master key.
"""

import os
import sys
from base64 import b64encode
from collections.abc import Iterator

from ..errors import PlainError
from ..home import Home
from ..sealed import SealedStore
from . import stream, tree
from .keys import Pin

ROOTS = {
    "relay": ("relay", "audit", "config.toml", "agent"),
    "vault": ("vault/backup.json",),
    "totp": ("totp/backup.json",),
    "launcher": ("launcher", "account", "ton", "workspaces"),
}
STORES = {"relay": ("bot", "hooks"), "vault": ("vault",), "totp": ("totp",), "launcher": ()}
VARIABLES = {"relay": ("TELEGRAM_BOT_TOKEN",), "vault": ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")}


def records(home: Home, service: str, *more_variables: str) -> Iterator[bytes]:
    for name in STORES[service]:
        if (home.root / name / "store.json").exists():
            yield tree.entry("value", name, value=SealedStore(home, name).entries())
    names = (*VARIABLES.get(service, ()), *more_variables)
    given = {name: value for name in names if (value := os.environ.get(name, "").strip())}
    yield tree.entry("value", "variables", value=given)
    yield from tree.pack(home.root, ROOTS[service])


def sealed(home: Home, service: str, header: str) -> Iterator[bytes]:
    """To the key that the owner pinned on the host, never to one that the caller names."""
    return stream.seal(Pin.read(home, service), header, records(home, service))


def as_text(home: Home, service: str, header: str) -> str:
    return b64encode(b"".join(sealed(home, service, header))).decode()


if __name__ == "__main__":
    try:
        sys.stdout.buffer.writelines(sealed(Home.from_environment(), "launcher", sys.argv[1]))
    except (PlainError, OSError) as error:
        sys.exit(str(error))
