"""One credential: whose it is, where it may go, and how it is put into a request."""

import contextlib
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from urllib.parse import quote, unquote_plus

from yarl import URL

from sidecar.errors import RefusedError
from sidecar.hosts import host_of, parse_url
from sidecar.scope import Scope

MODEL_HOST = "api.anthropic.com"
# A placeholder is filled only in such a parameter. In one like `text`, the service would publish the secret.
NAMES_A_KEY = re.compile(
    r"[\w.-]{0,40}(?:key|token|secret|auth|sig|pass|app_?id|cred)[\w.-]{0,40}=[^;]*$", re.IGNORECASE
)
SHORTEST_SECRET = 6  # a shorter one would be masked all over ordinary replies


class Kind(StrEnum):
    BEARER = "bearer"
    API_KEY = "api-key"
    BASIC = "basic"
    QUERY = "query"
    OAUTH2 = "oauth2"
    OAUTH1 = "oauth1"  # X
    ATPROTO = "atproto"  # Bluesky: like OAuth2, with the app password as the client secret
    NONE = "none"  # a service that needs only its address
    PLACEHOLDER = "placeholder"  # of an MCP server or a plugin, which puts it where the secret belongs


@dataclass(frozen=True, kw_only=True)
class Credential(Scope):
    kind: Kind
    secret: str = field(repr=False)  # for OAuth2, the refresh token
    label: str = ""  # the header's name, the user name, the parameter's name or the client id
    token_url: str = ""
    client_key: str = field(default="", repr=False)  # for OAuth1
    client_secret: str = field(default="", repr=False)
    access_token: str = field(default="", repr=False)
    expires_at: float = 0
    placeholders: dict[str, str] = field(default_factory=dict, repr=False)  # each with its secret

    def __post_init__(self) -> None:
        given = [*self.placeholders.values()] if self.kind in (Kind.NONE, Kind.PLACEHOLDER) else [self.secret]
        if any(len(secret) < SHORTEST_SECRET for secret in given):
            raise RefusedError(f"A secret needs at least {SHORTEST_SECRET} characters.")
        if not all(secret.isprintable() for secret in given):
            raise RefusedError("The secret holds a line break or a hidden character. Give it as one line.")
        if self.kind == Kind.API_KEY and not re.fullmatch(r"[\w-]+", self.label, re.ASCII):
            raise RefusedError(f"{self.label!r} is not a header's name. Give one such as --header X-API-Key.")
        if self.kind in (Kind.OAUTH1, Kind.ATPROTO) and not self.client_secret:
            raise RefusedError(f"The {self.kind} type is set up by `relayctl providers setup x` or `bluesky`.")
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
        basic = self._basic if self.kind == Kind.BASIC else ""
        held = (self.secret, self.client_key, self.client_secret, self.access_token, basic)
        return [secret for secret in (*held, *self.placeholders.values()) if len(secret) >= SHORTEST_SECRET]

    def header(self) -> dict[str, str]:
        match self.kind:
            case Kind.BEARER:
                return {"Authorization": f"Bearer {self.secret}"}
            case Kind.API_KEY:
                return {self.label: self.secret}
            case Kind.BASIC:
                return {"Authorization": f"Basic {self._basic}"}
            case Kind.OAUTH2 | Kind.ATPROTO:
                return {"Authorization": f"Bearer {self.access_token}"}
            case Kind.QUERY | Kind.OAUTH1 | Kind.NONE | Kind.PLACEHOLDER:
                return {}

    def filled(self, value: str) -> str:
        """A header's value, with the secrets in place of their placeholders."""
        scheme, _, encoded = value.partition(" ")
        if scheme.lower() == "basic":
            with contextlib.suppress(ValueError):
                plain = b64decode(encoded, validate=True).decode()
                if (swapped := self._swapped(plain)) != plain:
                    return f"{scheme} {b64encode(swapped.encode()).decode()}"
        return self._swapped(value)

    def address(self, url: URL) -> URL:
        """Where a request for `url` goes: by HTTPS, unless the owner named a plain upstream."""
        pairs, spell = url.raw_query_string.split("&"), partial(quote, safe="")
        query = "&".join(self._swapped(pair, spell) if NAMES_A_KEY.match(pair) else pair for pair in pairs)
        if self.kind == Kind.QUERY:
            kept = [pair for pair in query.split("&") if pair and unquote_plus(pair.split("=")[0]) != self.label]
            query = "&".join([*kept, f"{quote(self.label, safe='')}={quote(self.secret, safe='')}"])
        base = str(parse_url(self.upstream or host_of(url) or self.host)).rstrip("/")
        path = self.placeholders.get(url.raw_path, url.raw_path)  # a remote MCP server's whole path may be a secret
        return URL(base + path + (f"?{query}" if query else ""), encoded=True)

    def _swapped(self, text: str, spell: Callable[[str], str] = str) -> str:
        for placeholder, secret in self.placeholders.items():
            text = text.replace(placeholder, spell(secret))
        return text

    @property
    def _basic(self) -> str:
        return b64encode(f"{self.label}:{self.secret}".encode()).decode()


def model_credential(key: str) -> Credential:
    return Credential(host=MODEL_HOST, kind=Kind.API_KEY, secret=key, label="x-api-key")
