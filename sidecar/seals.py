"""A seal: totp's signature that a person gave a code for one action. The relay carries it, and cannot make one."""

import time

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from .errors import RefusedError

SECONDS = 120


def sealer_of(key: Ed25519PrivateKey, user: int) -> str:
    """Whose seals count: a person, and the key that vouches for them. It is no secret."""
    return f"{user}:{key.public_key().public_bytes_raw().hex()}"


def make(key: Ed25519PrivateKey, user: int, digest: str) -> str:
    until = str(int(time.time()) + SECONDS)
    return f"{until}.{key.sign(_signed(str(user), digest, until)).hex()}"


def check(seal: str, sealer: str, digest: str) -> None:
    (user, _, key), (until, _, signature) = sealer.partition(":"), seal.partition(".")
    try:
        public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
        public.verify(bytes.fromhex(signature), _signed(user, digest, until))
    except (ValueError, InvalidSignature) as error:
        raise RefusedError(
            "The owner has given no code for this very spend. Ask the bot for it, and approve its card with a code."
        ) from error
    if int(until) <= time.time():
        raise RefusedError("The code for this spend is too old. Ask the bot for it again.")


def _signed(user: str, digest: str, until: str) -> bytes:
    return f"seal-v1\n{user}\n{until}\n{digest}".encode()
