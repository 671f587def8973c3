"""A small file of named entries, each under AES-256-GCM with its name as associated data.

An entry therefore opens only under the name that it was stored with. The running service and
`relayctl` share the file: writers take a lock, and readers notice a change at their next look.
"""

import contextlib
import copy
import fcntl
import json
import os
from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from . import master_key
from .errors import SetupError
from .files import replace_file
from .home import Home

FORMAT, NONCE_BYTES = 1, 12
Entries = dict[str, Any]


class SealedStore:
    def __init__(self, home: Home, service: str, first: Entries | None = None) -> None:
        """`first` is what a new store starts with."""
        self.path = home.folder(service) / "store.json"
        self._home, self._service = home, service
        self._key, self._salt = b"", ""
        self._cipher: AESGCM
        self._seen: bytes | None = None
        self._entries: Entries = {}
        with self._lock():
            if not self.path.exists():
                key = master_key.find(home, service) or master_key.generate(home, service)
                self._seal_all(key, first or {})
        self.entries()

    def entries(self) -> Entries:
        """The same object for as long as the file is unchanged. Do not modify it."""
        try:
            content = self.path.read_bytes()
            if content != self._seen:
                self._entries, self._seen = self._open(json.loads(content)), content
        except (OSError, ValueError, LookupError, TypeError, AttributeError, InvalidTag) as error:
            raise SetupError(
                f"{self.path} is damaged, and was left as it is. Restore it from a backup, "
                "or move it away to start empty."
            ) from error
        return self._entries

    @contextlib.contextmanager
    def edit(self) -> Iterator[Entries]:
        with self._lock():
            entries = copy.deepcopy(self.entries())
            yield entries
            self._write(entries)

    def rotate(self, key: bytes | None = None) -> None:
        """Seals everything under the given key, or under a new generated one."""
        with self._lock():
            entries = self.entries()
            if self._key == master_key.proposed(self._home, self._service):  # a rotation that was cut short
                master_key.adopt_proposed(self._home, self._service)
            self._seal_all(key or master_key.propose(self._home, self._service), entries)
            if not key:
                master_key.adopt_proposed(self._home, self._service)

    def _seal_all(self, key: bytes, entries: Entries) -> None:
        self._derive(key, b64encode(os.urandom(16)).decode())
        self._write(entries)

    def _open(self, stored: dict[str, Any]) -> Entries:
        if stored["format"] != FORMAT:
            raise SetupError(f"{self.path} was written by a newer relayctl. Upgrade this one.")
        if stored["salt"] != self._salt:
            self._unlock(stored["salt"], stored["check"])
        return {name: self._unseal(name, sealed) for name, sealed in stored["entries"].items()}

    def _unlock(self, salt: str, check: str) -> None:
        proposed, key = master_key.proposed(self._home, self._service), master_key.find(self._home, self._service)
        for candidate in filter(None, (key, proposed)):
            with contextlib.suppress(InvalidTag):
                self._derive(candidate, salt)
                self._unseal("", check)
                return
        self._salt = ""
        raise SetupError(
            f"The master key for {self.path} is {'wrong' if key else 'missing'}; nothing was changed. "
            f"Give the key that it was made with, in {master_key.variable(self._service)} "
            f"or {master_key.variable(self._service)}_FILE."
        )

    def _derive(self, key: bytes, salt: str) -> None:
        """scrypt, since a key that a person chose may be a passphrase."""
        self._cipher = AESGCM(Scrypt(b64decode(salt), length=32, n=2**14, r=8, p=1).derive(key))
        self._key, self._salt = key, salt

    def _write(self, entries: Entries) -> None:
        sealed = {name: self._seal(name, value) for name, value in entries.items()}
        stored = {"format": FORMAT, "salt": self._salt, "check": self._seal("", None), "entries": sealed}
        replace_file(self.path, json.dumps(stored, indent=1).encode())

    def _seal(self, name: str, value: Any) -> str:
        nonce = os.urandom(NONCE_BYTES)
        return b64encode(nonce + self._cipher.encrypt(nonce, json.dumps(value).encode(), name.encode())).decode()

    def _unseal(self, name: str, sealed: str) -> Any:
        raw = b64decode(sealed)
        return json.loads(self._cipher.decrypt(raw[:NONCE_BYTES], raw[NONCE_BYTES:], name.encode()))

    @contextlib.contextmanager
    def _lock(self) -> Iterator[None]:
        with self.path.with_name("lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
