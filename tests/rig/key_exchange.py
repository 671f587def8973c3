"""The server's side of making an MTProto key: https://core.telegram.org/mtproto/auth_key."""

import functools
import hashlib
import secrets
import time

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from telethon import functions, helpers, types
from telethon.crypto import AES, AuthKey
from telethon.crypto import rsa as telethons
from telethon.extensions import BinaryReader

# Telegram's group, for keys and for passwords.
PRIME = bytes.fromhex(
    "c71caeb9c6b1c9048e6c522f70f13f73980d40238e3e21c14934d037563d930f48198a0aa7c14058229493d22530f4dbfa336f6e"
    "0ac925139543aed44cce7c3720fd51f69458705ac68cd4fe6b6b13abdc9746512969328454f18faf8c595f642477fe96bb2a941d"
    "5bcd1d4ac8cc49880708fa9b378e3c4f3a9060bee67cf9a4a4a695811051907e162753b56b0f6b410dba74d8a84b2a14b3144e0e"
    "f1284754fd17ed950d5965b4b9dd46582db1178d169c6bc465b0d6ff9ca3928fef5b9ae4e418fc15e83ebea0f87fa9ff5eed7005"
    "0ded2849f47bf959d956850ce929851f0d8115f635b105ee2e4e15d04b2454bf6f4fadf034b10403119cd8e3b92fcc5b"
)
P, G, FACTORS = int.from_bytes(PRIME), 3, (1229739323, 1402015859)


@functools.cache
def server_key():
    """Telethon in this process trusts it from now on. No other does."""
    key = rsa.generate_private_key(65537, 2048)
    pem = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.PKCS1)
    telethons.add_key(pem, old=False)
    return key.private_numbers()


class Exchange:
    def __init__(self, keep):
        self._keep, self._nonce, self._secret = keep, secrets.randbits(127), secrets.randbits(256)

    def answer(self, request):
        nonces, key = (request.nonce, self._nonce), server_key()
        if isinstance(request, functions.ReqPqMultiRequest):
            fingerprint = telethons._compute_fingerprint(key.public_numbers)
            return types.ResPQ(*nonces, (FACTORS[0] * FACTORS[1]).to_bytes(8), [fingerprint])
        assert request.server_nonce == self._nonce
        if isinstance(request, functions.ReqDHParamsRequest):
            assert (int.from_bytes(request.p), int.from_bytes(request.q)) == FACTORS
            plain = pow(int.from_bytes(request.encrypted_data), key.d, key.public_numbers.n).to_bytes(255)
            self._new_nonce = _checked(plain).new_nonce
            self._cipher = helpers.generate_key_data_from_nonce(self._nonce, self._new_nonce)
            ours = pow(G, self._secret, P).to_bytes(256)
            inner = bytes(types.ServerDHInnerData(*nonces, G, PRIME, ours, int(time.time())))
            sealed = AES.encrypt_ige(hashlib.sha1(inner).digest() + inner, *self._cipher)
            return types.ServerDHParamsOk(*nonces, sealed)
        theirs = _checked(AES.decrypt_ige(request.encrypted_data, *self._cipher)).g_b
        shared = self._keep(telethons.get_byte_array(pow(int.from_bytes(theirs), self._secret, P)))
        return types.DhGenOk(*nonces, AuthKey(shared).calc_new_nonce_hash(self._new_nonce, 1))


def _checked(plain):
    inner = BinaryReader(plain[20:]).tgread_object()
    assert hashlib.sha1(bytes(inner)).digest() == plain[:20]
    return inner
