"""`web_fetch`. It runs in the relay, for every tier, and each hop passes the same policy as a sandbox's request."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
from pydantic import NonNegativeInt
from yarl import URL

from relay.gate.known_urls import urls_in
from relay.gate.route import Outgoing
from relay.gate.way_out import WayOut
from relay.identity import Turn
from relay.policy.decide import Effect
from relay.policy.marks import conversation_of
from sidecar import http
from sidecar.errors import RefusedError, UnreachableError
from sidecar.hosts import parse_url
from sidecar.tiers import Tier

from .table import Action, Outcome, Parameters

LARGEST, PAGE, SECONDS, MOST_HOPS, KEPT = 5 << 20, 20_000, 30, 6, 4
Reader = Callable[[URL, aiohttp.ClientResponse], Awaitable[tuple[str, list[str]]]]  # the result, and the links in it
# The web's own. Python knows others, such as punycode, that take quadratic time.
CHARSETS = re.compile(
    r"utf-(?:8|16(?:le|be)?)|iso-8859-(?:[1-9]|1[03-6])|windows-125[0-8]|koi8-[ru]|gbk|gb2312|gb18030|big5"
    r"|shift_jis|euc-(?:jp|kr)",
    re.IGNORECASE | re.ASCII,
)


class Fetch(Parameters):
    url: str
    offset: NonNegativeInt = 0


async def read_capped(reply: aiohttp.ClientResponse) -> tuple[bytes, bool]:
    """The start of a reply, and whether there was more."""
    try:
        return await http.read_up_to(reply.content.iter_any(), LARGEST)
    except aiohttp.ClientError as error:
        raise UnreachableError("The reply broke off. Try again.") from error


class WebFetch:
    def __init__(self, way_out: WayOut) -> None:
        self._way_out = way_out
        self._pages: dict[tuple[int, str], str] = {}  # so that reading on fetches nothing, and asks nothing

    def actions(self) -> list[Action[Any]]:
        about = "Read a web page or a .ton site as text. Links that you were given or shown need no approval."
        return [Action("web_fetch", about, Fetch, Effect.READ, Tier.READ_ONLY, self._run, core=True, marks=False)]

    async def _run(self, turn: Turn, given: Fetch) -> Outcome:
        if not (given.offset and (text := self._pages.get((turn.conversation, given.url)))):
            text = await follow(self._way_out, turn, parse_url(given.url), _read, SECONDS)
            self._pages = dict([*self._pages.items(), ((turn.conversation, given.url), text)][-KEPT:])
        end = given.offset + PAGE
        more = f"\n[{len(text) - end} more characters: read on with offset={end}]" * (end < len(text))
        return Outcome(text[given.offset : end] + more or "(no text)")


async def follow(way_out: WayOut, turn: Turn, url: URL, read: Reader, seconds: int) -> str:
    for _ in range(MOST_HOPS):
        request, holder = Outgoing("GET", url), conversation_of(turn)
        way = await way_out.permit(turn, holder, request)
        try:
            async with asyncio.timeout(seconds), way_out.send(turn, holder, request, way) as reply:
                onward = http.redirects(url, reply.headers) if 300 <= reply.status < 400 else []
                text, links = ("", onward) if onward else await read(url, reply)
        except TimeoutError as error:
            raise UnreachableError(f"{url.host} took more than {seconds} s.") from error
        way_out.learn(turn, request, way, links)
        if not onward:
            return text
        url = parse_url(onward[0])
    raise RefusedError(f"That address redirects more than {MOST_HOPS - 1} times.")


async def _read(url: URL, reply: aiohttp.ClientResponse) -> tuple[str, list[str]]:
    from .readable import readable

    if not http.is_text(reply.content_type):
        raise RefusedError(f"That is {reply.content_type}, not text (HTTP {reply.status}). Download it with curl.")
    (content, cut), links = await read_capped(reply), list[str]()
    charset = reply.charset if CHARSETS.fullmatch(reply.charset or "") else None
    if "html" in reply.content_type:
        text, links = await asyncio.to_thread(readable, str(url), content, charset)
    else:
        text = content.decode(charset or "utf-8-sig", "replace")
    status, ending = f"[HTTP {reply.status}]\n" * (not reply.ok), f"\n[cut at {LARGEST >> 20} MiB]" * cut
    return status + text + ending, [*links, *urls_in(text)]
