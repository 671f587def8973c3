"""Finds the secrets in one server's settings, and leaves placeholders where they stood. Pure."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from yarl import URL

from relay.redaction.redactor import Redactor
from sidecar.errors import RefusedError
from sidecar.hosts import parse_url
from sidecar.placeholders import placeholder

WELL_KNOWN = {
    "GITHUB_": "api.github.com",
    "GH_TOKEN": "api.github.com",
    "GITLAB_": "gitlab.com",
    "BRAVE_": "api.search.brave.com",
    "TAVILY_": "api.tavily.com",
    "EXA_": "api.exa.ai",
    "FIRECRAWL_": "api.firecrawl.dev",
    "PERPLEXITY_": "api.perplexity.ai",
    "SLACK_": "slack.com",
    "NOTION_": "api.notion.com",
    "LINEAR_": "api.linear.app",
    "AIRTABLE_": "api.airtable.com",
    "TODOIST_": "api.todoist.com",
    "STRIPE_": "api.stripe.com",
    "FIGMA_": "api.figma.com",
    "GOOGLE_MAPS_": "maps.googleapis.com",
    "OPENAI_": "api.openai.com",
}
SECRET_NAME = re.compile(
    r"(?:key|token|secret|pass(?:word|wd|phrase)?|pwd|auth(?:orization)?|credentials?|cookie|\bpat|_pat)(?![a-z])", re.I
)
HARMLESS = re.compile(r"|true|false|none|\d{1,5}|(?:~|\.{0,2})(?:/[a-z_.-]+)+", re.I)
RANDOM = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-")
AFTER_SCHEME = re.compile(r"""\b((?:Bearer|Basic|Token) )([^\s"']+)""")
NAMED = re.compile(r"([\w-]+)(=|: ?(?!//))(.+)", re.S)
REFERENCE = re.compile(r"\$\{[^}]+\}")  # to something that only the other client has
WEB = re.compile(r"https?://\S+")


def looks_secret(text: str) -> bool:
    return bool(RANDOM.search(text)) or Redactor().redact(text) != text


@dataclass
class Hiding:
    annex: str
    bindings: dict[str, str]  # the owner's word on which host a variable is for
    plain: list[str]  # the owner's word that these are no secrets
    hosts: dict[URL, str] = field(default_factory=dict)  # those that the entry names, each with the text around it
    found: dict[URL, dict[str, str]] = field(default_factory=dict)  # by host and variable; empty if still to be given

    def arguments(self, words: list[str]) -> list[str]:
        hidden = []
        for number, (before, word) in enumerate(zip(["", *words], words, strict=False)):
            if named := NAMED.fullmatch(word):
                hidden.append(named[1] + named[2] + self.value(named[1].lstrip("-"), named[3]))
            elif before.startswith("-") and "=" not in before and not word.startswith("-"):
                hidden.append(self.value(before.lstrip("-"), word))
            else:
                hidden.append(self.value(f"argument-{number}", word))
        return hidden

    def value(self, name: str, text: str) -> str:
        if name in self.plain:
            return text
        if WEB.fullmatch(text):
            if looks_secret(urlsplit(text).path):
                raise RefusedError(f"{name} has a secret in a URL's path, where the vault puts none. {_unless(name)}")
            return self.url(text)
        if len(AFTER_SCHEME.findall(text)) == 1 and not looks_secret(AFTER_SCHEME.sub("", text)):
            return AFTER_SCHEME.sub(lambda found: found[1] + self._hide(name, found[2]), text)
        named = SECRET_NAME.search(name) and not HARMLESS.fullmatch(text)
        if re.search(r"://[^/\s]*:[^/\s]+@", text):
            raise RefusedError(f"{name} holds a password for something other than HTTP, which no sandbox can reach.")
        if named or name in self.bindings or looks_secret(text) or REFERENCE.fullmatch(text):
            return self._hide(name, text)
        return text

    def url(self, text: str) -> str:
        parts, host = urlsplit(text), origin(text)
        login, at, place = parts.netloc.rpartition("@")
        user, colon, password = login.rpartition(":")
        user = self._hide("user", unquote(user), host) if looks_secret(user) else user
        login = login and user + colon + self._hide("password", unquote(password), host)
        pairs = [pair.partition("=") for pair in parts.query.split("&")]
        query = "&".join(
            name + equals + (self._hide(name, unquote(value), host) if self._in_query(name, value) else value)
            for name, equals, value in pairs
        )
        return parts._replace(netloc=login + at + place, query=query).geturl()

    def swept(self, text: str) -> str:
        """What is a secret in one place is one in every other, whatever it is called there."""
        held = [(secret, name) for each in self.found.values() for name, secret in each.items() if secret]
        for secret, name in sorted(held, key=lambda each: -len(each[0])):
            text = text.replace(secret, placeholder(self.annex, name))
        return text

    def _in_query(self, name: str, value: str) -> bool:
        return bool(value and name not in self.plain and (SECRET_NAME.search(name) or looks_secret(value)))

    def _hide(self, name: str, secret: str, host: URL | None = None) -> str:
        secret = "" if REFERENCE.fullmatch(secret) else secret
        if self.found.setdefault(host or self._host(name), {}).setdefault(name, secret) != secret:
            raise RefusedError(f"Two different secrets are both called {name}. Leave one out.")
        return placeholder(self.annex, name)

    def _host(self, name: str) -> URL:
        """An address in the entry wins over the table, if it is named for that service, which may be self-hosted."""
        start = next((each for each in WELL_KNOWN if name.upper().replace("-", "_").startswith(each)), "")
        known = [origin(WELL_KNOWN[start])] if start else []
        named = [host for host, text in self.hosts.items() if start.partition("_")[0] in text.upper() or host in known]
        if name in self.bindings:
            return origin(self.bindings[name])
        if len(hosts := named if self.hosts else known) == 1:
            return hosts[0]
        raise RefusedError(f"Name the one host that {name} may be sent to: --bind {name}=HOST. {_unless(name)}")


def origin(text: str) -> URL:
    return parse_url(re.sub(r"(?<=://)[^/]*@", "", text)).origin()


def _unless(name: str) -> str:
    return f"If it is no secret: --plain {name}."
