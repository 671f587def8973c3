"""A part: a fresh public key, then numbered records under AES-256-GCM, of which the last and only the last is empty.

Its key depends on the header and the service's name, so no record or part can be moved, dropped or swapped.
"""

import itertools
import json
import os
import time
from collections.abc import Iterable, Iterator
from typing import IO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from ..errors import RefusedError
from .keys import Key, Pin

MAGIC, FORMAT = "relayctl backup", 1
LONGEST_HEADER, LONGEST_RECORD, PUBLIC_BYTES, TAG_BYTES = 1024, 32 << 20, 32, 16
DAMAGED = "The backup is damaged or cut short."


def new_header(wrapped: str) -> str:
    return f"{MAGIC} {FORMAT} {int(time.time())} {os.urandom(16).hex()} {wrapped}\n"


def read_header(source: IO[bytes]) -> tuple[str, int, str]:
    """The line itself, when it was made, and the wrapped key."""
    header = source.readline(LONGEST_HEADER).decode("latin-1")
    words = header.removeprefix(MAGIC).split()
    if not header.startswith(MAGIC) or not words:
        raise RefusedError("That file is not a relayctl backup.")
    if words[0] != str(FORMAT):
        raise RefusedError("That backup has a format that this relayctl does not know. Upgrade this one.")
    if len(words) != 4 or not words[1].isdecimal():
        raise RefusedError(DAMAGED)
    return header, int(words[1]), words[3]


def seal(pin: Pin, header: str, records: Iterable[bytes]) -> Iterator[bytes]:
    if header.split()[-1:] != [pin.wrapped]:
        raise RefusedError(f"The {pin.service} service has another backup key. Run `relayctl backup schedule` again.")
    fresh = X25519PrivateKey.generate()
    cipher = _cipher(fresh.exchange(X25519PublicKey.from_public_bytes(bytes.fromhex(pin.public))), pin, header)
    yield fresh.public_key().public_bytes_raw()
    for number, record in enumerate(itertools.chain(records, [b""])):
        if len(sealed := cipher.encrypt(number.to_bytes(12), record, None)) > LONGEST_RECORD:
            raise RefusedError(f"A store of the {pin.service} service is over {LONGEST_RECORD >> 20} MiB.")
        yield len(sealed).to_bytes(4) + sealed


def pieces(source: IO[bytes]) -> Iterator[bytes]:
    """One whole part as `seal` gave it, for one who cannot open it."""
    yield _exactly(source, PUBLIC_BYTES)
    size = 0
    while size != TAG_BYTES:
        if (size := int.from_bytes(length := _exactly(source, 4))) > LONGEST_RECORD:
            raise RefusedError(DAMAGED)
        yield length + _exactly(source, size)


def unseal(key: Key, service: str, header: str, source: IO[bytes]) -> Iterator[bytes]:
    rest = pieces(source)
    try:
        shared = key.private.exchange(X25519PublicKey.from_public_bytes(next(rest)))
        cipher = _cipher(shared, key.pin(service), header)
        for number, piece in enumerate(rest):
            if record := cipher.decrypt(number.to_bytes(12), piece[4:], None):
                yield record
    except (InvalidTag, ValueError) as error:
        raise RefusedError(DAMAGED) from error


def _cipher(shared: bytes, pin: Pin, header: str) -> AESGCM:
    context = json.dumps([header, pin.service]).encode()
    return AESGCM(HKDF(SHA256(), 32, bytes.fromhex(pin.token), context).derive(shared))


def _exactly(source: IO[bytes], size: int) -> bytes:
    if len(data := source.read(size)) != size:
        raise RefusedError(DAMAGED)
    return data
