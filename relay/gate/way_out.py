"""Asks the policy about a request, and hands a clean one to the vault. Sandboxes and web tools both come this way."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from functools import partial

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from relay.identity import Turn
from relay.model.models import Models
from relay.policy.decide import Effect
from relay.policy.marks import Marks
from relay.policy.permits import Permits
from relay.state.audit import Audit
from sidecar import http
from sidecar.errors import RefusedError, UnreachableError
from sidecar.home import Home
from sidecar.hosts import host_of

from . import model_apis
from .known_urls import KnownUrls
from .route import Outgoing, Route, route
from .services import Catalogue, Services

OUR_PORTS = {"account_port": "the account's API", "dashboard_port": "the dashboard", "api_port": "the management API"}


def connect(home: Home, role: str = "proxy") -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.UnixConnector(str(home.socket("vault", role)), limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Content-Type", "User-Agent", "Accept"),
        auto_decompress=False,
        timeout=aiohttp.ClientTimeout(),
        read_bufsize=http.BUFFER,
    )


@dataclass
class WayOut:
    vault: aiohttp.ClientSession
    services: Services
    known: KnownUrls
    permits: Permits
    marks: Marks
    models: Models
    audit: Audit
    closed: set[str] = field(default_factory=set)  # the hosts of provider sidecars
    _approved: list[Turn] = field(default_factory=list)

    @contextlib.contextmanager
    def approved(self, turn: Turn) -> Iterator[None]:
        """Around an annex's call that passed the policy as an act. Its writes to its bound hosts need no second card.

        At other times it only reads there unasked, so a call that passed as a read cannot become a write.
        """
        self._approved.append(turn)
        try:
            yield
        finally:
            self._approved.remove(turn)

    async def permit(self, turn: Turn, holder: str, request: Outgoing) -> Route:
        catalogue, known = await self.services.recent(), partial(self.known.origin, _reader(turn))
        try:
            if host_of(request.url) in self.closed:
                raise RefusedError("That is a provider's sidecar, which only the relay calls. Use find_tools.")
            found = route(request, turn.person, catalogue, known)
            for setting, what in OUR_PORTS.items():
                if self._may_be_our_port(getattr(self.models.settings, setting), request.url, found, catalogue):
                    raise RefusedError(f"That port is {what} (RELAY_{setting.upper()}). Use find_tools.")
        except RefusedError as error:
            self.permits.refuse(str(request.url), turn, str(error))
        if not (turn in self._approved and found.scope and found.deed.effect == Effect.ACT):
            await self.permits.obtain(found.deed, turn, holder)
        if request.method == "POST" and model_apis.is_model_api(request.url):
            with self.models.paying(turn, "a sandbox's model call", model_apis.dollars(request.body)):
                return found
        return found

    def _may_be_our_port(self, port: int | None, url: URL, way: Route, catalogue: Catalogue) -> bool:
        """Any name can stand for loopback, so that port is closed on every private host."""
        if way.scope and way.scope.upstream:
            return URL(way.scope.upstream).port == port
        return url.port == port and any(each.covers(url.raw_host or "", port or 0) for each in catalogue.endpoints)

    @contextlib.asynccontextmanager
    async def send(
        self, turn: Turn, holder: str, request: Outgoing, way: Route, marks: bool = True
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The reply marks `holder` before anyone can read it."""
        headers = CIMultiDict(way.headers, **{http.URL_HEADER: str(request.url), http.TIER_HEADER: turn.person.tier})
        if way.scope:
            headers[http.OWNER_HEADER] = way.scope.owner
        if request.body.size:
            headers["Content-Length"] = str(request.body.size)
        facts = {"method": request.method, "url": str(request.url), "effect": way.deed.effect, "turn": turn.id}
        self.audit.record("request", turn.person.id, **facts)
        body = request.body.chunks() if request.body.size else None
        try:
            reply = await self.vault.request(
                request.method, "http://vault/", headers=headers, data=body, allow_redirects=False
            )
        except aiohttp.ClientError as error:
            raise UnreachableError("The vault service does not answer. `relayctl doctor` says why.") from error
        async with reply:
            if http.REFUSAL_HEADER in reply.headers:
                reason = http.reason_in(await reply.text())
                if reply.status == http.UNREACHABLE:
                    raise UnreachableError(reason)
                self.permits.refuse(str(request.url), turn, reason)
            if marks:
                self.marks.add(holder, host_of(request.url))
            yield reply

    def learn(self, turn: Turn, request: Outgoing, way: Route, urls: list[str]) -> None:
        """Only a plain fetch's reply teaches addresses, since we can see all that it might echo."""
        if urls and way.deed.only_fetches and not request.body.size:
            sent = " ".join([request.url.raw_path_qs, *way.headers, *way.headers.values()])
            self.known.seen(_reader(turn), urls, sent)


def _reader(turn: Turn) -> str:
    """The workspace whose known URLs count. An annex goes by those of the one that it works for."""
    return (turn.origin or turn).person.workspace
