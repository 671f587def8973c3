"""The backup key. Its private half exists only under the passphrase, in the header of each backup."""

import hmac
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from ..errors import RefusedError
from ..files import replace_file
from ..home import Home

SALT, NONCE = 16, bytes(12)  # each salt wraps one key once


@dataclass(frozen=True)
class Pin:
    """What one service needs in order to seal its part. The token proves that it was this service that did."""

    service: str
    wrapped: str
    public: str
    token: str

    @staticmethod
    def path(home: Home, service: str) -> Path:
        return home.root / service / "backup.json"

    @classmethod
    def read(cls, home: Home, service: str) -> "Pin":
        try:
            return cls(**json.loads(cls.path(home, service).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise RefusedError(f"The {service} service has no backup key. Run `relayctl backup schedule`.") from error

    def keep(self, home: Home) -> None:
        home.folder(self.service)
        replace_file(self.path(home, self.service), json.dumps(asdict(self)).encode())


@dataclass(frozen=True)
class Key:
    private: X25519PrivateKey
    wrapped: str

    @classmethod
    def new(cls, passphrase: str) -> "Key":
        private, salt = X25519PrivateKey.generate(), os.urandom(SALT)
        return cls(private, (salt + _cipher(passphrase, salt).encrypt(NONCE, private.private_bytes_raw(), None)).hex())

    @classmethod
    def unwrap(cls, wrapped: str, passphrase: str) -> "Key":
        try:
            raw = bytes.fromhex(wrapped)
            private = _cipher(passphrase, raw[:SALT]).decrypt(NONCE, raw[SALT:], None)
        except (InvalidTag, ValueError) as error:
            raise RefusedError("The passphrase is wrong, or the backup's header is damaged.") from error
        return cls(X25519PrivateKey.from_private_bytes(private), wrapped)

    def pin(self, service: str) -> Pin:
        token = hmac.digest(self.private.private_bytes_raw(), service.encode(), "sha256")
        return Pin(service, self.wrapped, self.private.public_key().public_bytes_raw().hex(), token.hex())


def _cipher(passphrase: str, salt: bytes) -> AESGCM:
    return AESGCM(Scrypt(salt, length=32, n=2**17, r=8, p=1).derive(passphrase.encode(errors="surrogateescape")))
