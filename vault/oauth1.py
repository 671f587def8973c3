"""Signs a request by OAuth 1.0a (RFC 5849). No body is covered, which is right for all but forms."""

import hmac
import secrets
import time
from base64 import b64encode
from functools import partial
from urllib.parse import quote

from yarl import URL

from .credential import Credential

_escaped = partial(quote, safe="")


def header(credential: Credential, method: str, url: URL) -> dict[str, str]:
    fields = {
        "oauth_consumer_key": credential.client_key,
        "oauth_nonce": secrets.token_hex(16),
        "oauth_signature_method": "HMAC-SHA1",
        "oauth_timestamp": str(int(time.time())),
        "oauth_token": credential.access_token,
        "oauth_version": "1.0",
    }
    pairs = sorted((_escaped(name), _escaped(value)) for name, value in [*url.query.items(), *fields.items()])
    signed = "&".join(map(_escaped, (method, str(url.with_query(None)), "&".join(map("=".join, pairs)))))
    key = f"{_escaped(credential.client_secret)}&{_escaped(credential.secret)}"
    fields["oauth_signature"] = b64encode(hmac.digest(key.encode(), signed.encode(), "sha1")).decode()
    return {"Authorization": "OAuth " + ", ".join(f'{name}="{_escaped(value)}"' for name, value in fields.items())}
