"""One credential: whose it is, where it may go, and how it is put into a request."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from enum import StrEnum
from urllib.parse import quote, unquote_plus

from yarl import URL

from sidecar.errors import RefusedError
from sidecar.hosts import parse_url
from sidecar.scope import Scope

MODEL_HOST = "api.anthropic.com"
SHORTEST_SECRET = 6  # a shorter one would be masked all over ordinary replies


class Kind(StrEnum):
    BEARER = "bearer"
    API_KEY = "api-key"
    BASIC = "basic"
    QUERY = "query"
    OAUTH2 = "oauth2"
    NONE = "none"  # a service that needs only its address


@dataclass(frozen=True, kw_only=True)
class Credential(Scope):
    kind: Kind
    secret: str = field(repr=False)  # for OAuth2, the refresh token
    label: str = ""  # the header's name, the user name, the parameter's name or the client id
    token_url: str = ""
    client_secret: str = field(default="", repr=False)
    access_token: str = field(default="", repr=False)
    expires_at: float = 0

    def __post_init__(self) -> None:
        if len(self.secret) < SHORTEST_SECRET and self.kind != Kind.NONE:
            raise RefusedError(f"A secret needs at least {SHORTEST_SECRET} characters.")
        if not self.secret.isprintable():
            raise RefusedError("The secret holds a line break or a hidden character. Give it as one line.")
        if self.kind == Kind.API_KEY and not re.fullmatch(r"[\w-]+", self.label, re.ASCII):
            raise RefusedError(f"{self.label!r} is not a header's name. Give one such as --header X-API-Key.")
        for url in filter(None, (self.upstream, self.token_url)):
            if parse_url(url).query_string:
                raise RefusedError("An upstream or token URL has no query. For a key in one, use --type query.")

    @property
    def name(self) -> str:
        """What the entry is sealed under, which binds it to its host and owner."""
        return f"{self.host} {self.owner}"

    @property
    def secrets(self) -> list[str]:
        """What must never come back in a reply."""
        held = (self.secret, self.client_secret, self.access_token, self._basic if self.kind == Kind.BASIC else "")
        return [secret for secret in held if len(secret) >= SHORTEST_SECRET]

    def header(self) -> dict[str, str]:
        match self.kind:
            case Kind.BEARER:
                return {"Authorization": f"Bearer {self.secret}"}
            case Kind.API_KEY:
                return {self.label: self.secret}
            case Kind.BASIC:
                return {"Authorization": f"Basic {self._basic}"}
            case Kind.OAUTH2:
                return {"Authorization": f"Bearer {self.access_token}"}
            case Kind.QUERY | Kind.NONE:
                return {}

    def address(self, url: URL) -> URL:
        """Where a request for `url` goes: by HTTPS, unless the owner named a plain upstream."""
        query = url.raw_query_string
        if self.kind == Kind.QUERY:
            kept = [pair for pair in query.split("&") if pair and unquote_plus(pair.split("=")[0]) != self.label]
            query = "&".join([*kept, f"{quote(self.label, safe='')}={quote(self.secret, safe='')}"])
        base = str(parse_url(self.upstream or self.host)).rstrip("/")
        return URL(base + url.raw_path + (f"?{query}" if query else ""), encoded=True)

    @property
    def _basic(self) -> str:
        return b64encode(f"{self.label}:{self.secret}".encode()).decode()


def model_credential(key: str) -> Credential:
    return Credential(host=MODEL_HOST, kind=Kind.API_KEY, secret=key, label="x-api-key")
