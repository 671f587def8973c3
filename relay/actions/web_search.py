"""`web_search`, for every tier. The relay writes the request, so the model gets the service's key for nothing else."""

import asyncio
import json
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from pydantic import Field
from yarl import URL

from relay.gate.route import Outgoing, Route
from relay.gate.way_out import WayOut
from relay.identity import Turn
from relay.policy.decide import Deed, Effect
from relay.policy.marks import conversation_of
from sidecar.errors import RefusedError, UnreachableError
from sidecar.scope import ADMIN
from sidecar.tiers import Tier

from .table import Action, Outcome, Parameters
from .web_fetch import SECONDS, read_capped

RESULTS, LONGEST_SNIPPET = 8, 500
NO_SERVICE = (
    "No search service is set up. The owner can add one with `relayctl vault add tavily`, `relayctl vault add brave`, "
    "or, with no key, `docker compose --profile search up -d` and `relayctl vault add searxng`."
)


class WebSearch(Parameters):
    query: str = Field(min_length=1, max_length=400)


def _tavily(query: str) -> Outgoing:
    request = Outgoing("POST", URL("https://api.tavily.com/search"))
    request.headers["Content-Type"] = "application/json"
    request.body.add(json.dumps({"query": query, "max_results": RESULTS}).encode())
    return request


def _brave(query: str) -> Outgoing:
    request = Outgoing("GET", URL("https://api.search.brave.com/res/v1/web/search") % {"q": query, "count": RESULTS})
    request.headers["Accept"] = "application/json"
    return request


def _searxng(query: str) -> Outgoing:
    return Outgoing("GET", URL("https://searxng/search") % {"q": query, "format": "json"})


SERVICES: dict[str, Callable[[str], Outgoing]] = {
    "api.tavily.com": _tavily,
    "api.search.brave.com": _brave,
    "searxng": _searxng,
}


def actions(way_out: WayOut) -> list[Action[Any]]:
    async def search(turn: Turn, given: WebSearch) -> Outcome:
        scopes = (await way_out.services.recent()).scopes
        if not (scope := next((each for each in scopes if each.host in SERVICES and each.owner == ADMIN), None)):
            raise RefusedError(NO_SERVICE)
        request = SERVICES[scope.host](given.query)
        way = Route(Deed("web_search", Effect.READ, given.query, scope.host), request.headers, scope)
        try:
            async with asyncio.timeout(SECONDS), way_out.send(turn, conversation_of(turn), request, way) as reply:
                if not reply.ok:
                    raise RefusedError(f"{scope.host} said HTTP {reply.status}. Check its key: `relayctl vault list`.")
                results = _results(json.loads((await read_capped(reply))[0]))
        except (TimeoutError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise UnreachableError(f"{scope.host} gave no readable results in time. Try again.") from error
        # A result is an entry of the service's index, unless the query spelt it out.
        query = unquote(given.query).lower()
        indexed = [url for _, url, _ in results if unquote(url).lower().partition("://")[2].rstrip("/") not in query]
        way_out.known.seen(turn.person.workspace, indexed)
        return Outcome("\n\n".join("\n".join(result) for result in results) or "(no results)")

    return [
        Action("web_search", "Search the web.", WebSearch, Effect.READ, Tier.READ_ONLY, search, core=True, marks=False)
    ]


def _results(answer: dict[str, Any]) -> list[tuple[str, str, str]]:
    return [
        (
            str(each["title"]),
            str(each["url"]),
            str(each.get("content") or each.get("description", ""))[:LONGEST_SNIPPET],
        )
        for each in answer.get("web", answer).get("results", [])[:RESULTS]
    ]
