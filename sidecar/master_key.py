"""Where a service's master key comes from."""

import codecs
import os
import secrets
from pathlib import Path

from .errors import SetupError
from .files import move_file, replace_file
from .home import Home


def variable(service: str) -> str:
    return f"RELAY_{service.upper()}_KEY"


def find(home: Home, service: str) -> bytes | None:
    """The first of: a variable, a named file, the generated file, the OS keyring."""
    if value := os.environ.get(variable(service), "").strip():
        return value.encode()
    if named := os.environ.get(f"{variable(service)}_FILE"):
        return _read(Path(named).expanduser())
    if (generated := _generated_path(home, service)).exists():
        return _read(generated)
    return _from_keyring(service)


def generate(home: Home, service: str) -> bytes:
    key = propose(home, service)
    adopt_proposed(home, service)
    return key


def is_generated(home: Home, service: str) -> bool:
    path = _generated_path(home, service)
    return path.exists() and find(home, service) == _read(path)


# A new key is on the disk before a store is sealed with it, and replaces the old one only after.


def propose(home: Home, service: str) -> bytes:
    key = secrets.token_urlsafe(32).encode()
    replace_file(_proposed_path(home, service), key)
    return key


def proposed(home: Home, service: str) -> bytes | None:
    return _read(path) if (path := _proposed_path(home, service)).exists() else None


def adopt_proposed(home: Home, service: str) -> None:
    move_file(_proposed_path(home, service), _generated_path(home, service))


def _proposed_path(home: Home, service: str) -> Path:
    return home.folder("keys", service) / "next.key"


def _generated_path(home: Home, service: str) -> Path:
    return home.folder("keys", service) / "master.key"


def _read(path: Path) -> bytes:
    try:
        key = path.read_bytes().removeprefix(codecs.BOM_UTF8).strip()
    except OSError as error:
        raise SetupError(f"Cannot read the master key in {path} ({error.strerror}). Restore it.") from error
    if not key:
        raise SetupError(f"The master key file {path} is empty. Put the key in it.")
    return key


def _from_keyring(service: str) -> bytes | None:
    import keyring.errors

    try:
        value = keyring.get_password("relayctl", service)
    except keyring.errors.KeyringError:  # a headless host has no keyring, or a locked one
        return None
    return value.encode() if value else None
