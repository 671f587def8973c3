"""The token that lets a provider make one write: `v1.CLAIMS.SIGNATURE`, in base64url, signed with Ed25519."""

import base64
import json
import secrets
import time
from typing import TYPE_CHECKING

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_der_public_key

from .contract import Call
from .errors import RefusedError, SetupError

if TYPE_CHECKING:
    from .sealed import SealedStore

SECONDS, DOMAIN = 60, b"approval-v1\n"


def key_in(store: "SealedStore", name: str) -> Ed25519PrivateKey:
    """It is made when it is first needed."""
    if name not in store.entries():
        with store.edit() as entries:
            entries.setdefault(name, Ed25519PrivateKey.generate().private_bytes_raw().hex())
    return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(store.entries()[name]))


def sign(key: Ed25519PrivateKey, call: Call) -> str:
    now, nonce = time.time(), secrets.token_hex(16)
    times = {"iat": int(now), "exp": int(now) + SECONDS, "issuedAt": now}
    claims = _encoded(json.dumps({"ver": 1, "jti": nonce, **times, **call.claims()}).encode())
    return f"v1.{claims}.{_encoded(key.sign(DOMAIN + claims.encode()))}"


def public_text(key: Ed25519PrivateKey) -> str:
    return base64.b64encode(key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).decode()


class Checker:
    """It needs no disk to refuse a replay: it refuses whatever was signed before it started."""

    def __init__(self, public: str, started_at: float) -> None:
        try:
            key = load_der_public_key(base64.b64decode(public))
        except ValueError:
            key = None
        if not isinstance(key, Ed25519PublicKey):
            raise SetupError("That is not the relay's public key. `relayctl providers key` prints it.")
        self._key, self._started_at = key, started_at
        self._used: dict[str, int] = {}

    def spend(self, token: str, call: Call) -> None:
        try:
            version, text, signature = token.split(".")
            self._key.verify(base64.urlsafe_b64decode(f"{signature}=="), DOMAIN + text.encode())
            claims, now = json.loads(base64.urlsafe_b64decode(f"{text}==")), time.time()
        except (ValueError, InvalidSignature) as error:
            raise RefusedError("A write needs an approval token, and this one is missing or forged.") from error
        if version != "v1" or any(claims[name] != value for name, value in call.claims().items()):
            raise RefusedError("The approval token is for another call.")
        if not self._started_at <= claims["issuedAt"] <= now + SECONDS or claims["exp"] <= now:
            raise RefusedError("The approval token has expired.")
        if claims["jti"] in self._used:
            raise RefusedError("The approval token has been used.")
        self._used = {nonce: until for nonce, until in self._used.items() if until > now - 3600}  # clocks step back
        self._used[claims["jti"]] = claims["exp"]


def _encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
