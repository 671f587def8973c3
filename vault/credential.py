"""One credential: whose it is, where it may go, and how it is put into a request."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from enum import StrEnum
from urllib.parse import quote, unquote_plus

from yarl import URL

from sidecar.errors import RefusedError
from sidecar.hosts import parse_url

ADMIN = "admin"  # whoever has claimed the bot, which may happen after the credential is added
MODEL_HOST = "api.anthropic.com"
SHORTEST_SECRET = 6  # a shorter one would be masked all over ordinary replies


class Kind(StrEnum):
    BEARER = "bearer"
    API_KEY = "api-key"
    BASIC = "basic"
    QUERY = "query"


@dataclass(frozen=True)
class Credential:
    host: str
    kind: Kind
    secret: str = field(repr=False)
    label: str = ""  # the header's name, the user name or the parameter's name
    owner: str = ADMIN
    shared: list[str] = field(default_factory=list)
    upstream: str = ""  # where the host really is, if not at https://host

    def __post_init__(self) -> None:
        if len(self.secret) < SHORTEST_SECRET:
            raise RefusedError(f"A secret needs at least {SHORTEST_SECRET} characters.")
        if not self.secret.isprintable():
            raise RefusedError("The secret holds a line break or a hidden character. Give it as one line.")
        if self.kind == Kind.API_KEY and not re.fullmatch(r"[\w-]+", self.label, re.ASCII):
            raise RefusedError(f"{self.label!r} is not a header's name. Give one such as --header X-API-Key.")
        if self.upstream:
            parse_url(self.upstream)

    @property
    def name(self) -> str:
        """What the entry is sealed under, which binds it to its host and owner."""
        return f"{self.host} {self.owner}"

    @property
    def secrets(self) -> list[str]:
        """What must never come back in a reply."""
        return [self.secret, self._basic] if self.kind == Kind.BASIC else [self.secret]

    def header(self) -> dict[str, str]:
        match self.kind:
            case Kind.BEARER:
                return {"Authorization": f"Bearer {self.secret}"}
            case Kind.API_KEY:
                return {self.label: self.secret}
            case Kind.BASIC:
                return {"Authorization": f"Basic {self._basic}"}
            case Kind.QUERY:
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


def model_credential(key: str, upstream: str = "") -> Credential:
    return Credential(MODEL_HOST, Kind.API_KEY, key, "x-api-key", upstream=upstream)
