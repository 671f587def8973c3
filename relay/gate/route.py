"""What a request is, in the policy's terms, and what of it may be sent. Pure."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from multidict import CIMultiDict
from yarl import URL

from relay.identity import Person
from relay.policy.decide import Deed, Effect
from sidecar.errors import RefusedError
from sidecar.hosts import host_of
from sidecar.scope import Scope, refuse_climbing

from . import git, mirrors, model_apis
from .body import Body
from .known_urls import Origin
from .services import Catalogue, names

PLAIN = CIMultiDict({"User-Agent": "Mozilla/5.0 (compatible; relayctl)", "Accept": "*/*"})
DEFAULT_HEADERS = {"user-agent", "accept", "accept-encoding", "accept-language"}
FOR_MIRRORS = {"user-agent", "accept", "range", "if-none-match", "if-modified-since"}
GIT_FETCH = re.compile(r"(.+?)(?:\.git)?/(?:git-upload-pack|info/refs\?service=git-upload-pack)")


@dataclass(frozen=True)
class Outgoing:
    method: str
    url: URL
    headers: CIMultiDict[str] = field(default_factory=PLAIN.copy)
    body: Body = field(default_factory=Body)


@dataclass(frozen=True)
class Route:
    deed: Deed
    headers: CIMultiDict[str]
    scope: Scope | None


def route(request: Outgoing, person: Person, catalogue: Catalogue, known: Callable[[URL], Origin | None]) -> Route:
    url, headers, fetches = request.url, request.headers, _only_fetches(request)
    refuse_climbing(url.raw_path)
    scope = _scope(request, catalogue.scopes_for(person).get(host_of(url)), fetches)
    listed = any(each.covers(url.raw_host or "", url.port or 0) for each in catalogue.endpoints_for(person))
    if scope or listed:
        grave = (scope or Scope(host="")).is_grave(request.method, url.raw_path) or "_method" in url.query
        effect = (
            Effect.GRAVE if grave and (request.body.size or not fetches) else Effect.READ if fetches else Effect.ACT
        )
    elif fetches and mirrors.is_package(url):
        effect, headers = Effect.READ, CIMultiDict(each for each in headers.items() if each[0].lower() in FOR_MIRRORS)
    elif fetches and _is_typed_repository(url, known):
        effect = Effect.READ
    elif fetches and not request.body.size and {name.lower() for name in headers} <= DEFAULT_HEADERS and known(url):
        effect, headers = Effect.READ, PLAIN.copy()
    else:
        effect = Effect.REACH
    sent = "".join(f"{name}: {value}\n" for name, value in headers.items() if PLAIN.get(name) != value)
    via = f"[with the vault's credential{scope.upstream and ', to ' + scope.upstream}]\n" if scope else ""
    deed = Deed(
        action="GET" if fetches else request.method,
        effect=effect,
        target=str(url),
        place=str(url.origin()),
        path="/" if fetches else url.raw_path,
        detail=f"{via}{sent}\n{request.body.preview()}".strip(),
        digest=request.body.digest,
        only_fetches=fetches,
        theirs=scope.owner in names(person) if scope else not listed,
    )
    return Route(deed, headers, scope)


def _scope(request: Outgoing, scope: Scope | None, fetches: bool) -> Scope | None:
    """Outside a narrowed credential's paths, a public host can still be read without it."""
    if is_model_api := model_apis.is_model_api(request.url):
        model_apis.check(request.method, request.url, request.body)
        if not scope:
            raise RefusedError(f"A model API takes only the vault's key: `relayctl vault add {request.url.raw_host}`.")
    if not scope or not (reason := scope.excludes("GET" if fetches else request.method, request.url.raw_path)):
        return scope
    if scope.upstream or is_model_api or not fetches:
        raise RefusedError(reason)
    return None


def _only_fetches(request: Outgoing) -> bool:
    if request.method in ("GET", "HEAD"):
        return not request.body.size and "_method" not in request.url.query
    if request.method != "POST" or request.url.raw_query_string:
        return False
    if request.headers.get("Content-Type") != f"application/x-{request.url.name}-request":
        return False
    return git.only_fetches(request.url.name, request.headers.get("Content-Encoding", ""), request.body)


def _is_typed_repository(url: URL, known: Callable[[URL], Origin | None]) -> bool:
    """A fetch has a body, so a repository that only a page named would be a way to send data to that page's author."""
    found = GIT_FETCH.fullmatch(str(url))
    return bool(found and any(known(URL(found[1] + end, encoded=True)) == "user" for end in ("", "/", ".git")))
