"""Standard Webhooks' secrets and signatures, for the webhooks that come in and those that go out."""

import base64
import hmac
import secrets

from sidecar.home import Home
from sidecar.sealed import SealedStore

PREFIX = "whsec_"


def new_secret(home: Home, name: int | str, given: str = "") -> str:
    with SealedStore(home, "hooks").edit() as entries:
        entries[str(name)] = secret = given or PREFIX + base64.b64encode(secrets.token_bytes(24)).decode()
    return secret


def key_of(secret: str) -> bytes:
    return base64.b64decode(secret.removeprefix(PREFIX), validate=True)


def signature(secret: str, name: str, sent: str, body: bytes) -> str:
    return f"v1,{base64.b64encode(hmac.digest(key_of(secret), f'{name}.{sent}.'.encode() + body, 'sha256')).decode()}"
