"""Addresses that the model did not compose: they stood, whole, in the user's message or in a reply from the network.

Fetching one carries no data out, so it needs no card. Nothing that a sandbox prints ever gets here.
"""

import contextlib
import hashlib
import html
import itertools
import re
import time
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Literal
from urllib.parse import unquote_plus

import sqlalchemy as sql
from yarl import URL

from relay.state.database import Database, metadata
from sidecar.errors import RefusedError
from sidecar.hosts import parse_url

Origin = Literal["user", "network"]
ABSOLUTE = re.compile(r"""https?://[^\s<>"`\\]{1,2000}+""")
TYPED = re.compile(r"""(?<![\w.@/:-])(?:https?://[^\s<>"`]++|(?:[\w-]++\.)++[a-z]{2,}+(?:[:/][^\s<>"`]*+)?)""", re.I)
MOST_FROM_ONE, KEEP_SECONDS = 2000, 30 * 86_400

known_urls = sql.Table(
    "known_urls",
    metadata,
    sql.Column("digest", sql.LargeBinary, primary_key=True),  # of the workspace and the URL
    sql.Column("origin", sql.Text, primary_key=True),
    sql.Column("seen_at", sql.Float, nullable=False, index=True),
)
ORIGIN = sql.select(sql.func.max(known_urls.c.origin)).where(known_urls.c.digest == sql.bindparam("of"))
ADD = known_urls.insert().prefix_with("OR REPLACE")


def urls_in(text: str, pattern: re.Pattern[str] = ABSOLUTE) -> Iterator[str]:
    """Each as it stands, and without the punctuation that may follow a link."""
    for found in itertools.islice(pattern.finditer(text), MOST_FROM_ONE):
        whole = html.unescape(found[0]) if "&amp;" in found[0] else found[0]
        yield from {whole, whole.rstrip(".,;:!?'"), whole.rstrip(".,;:!?')]*"), whole.partition("'")[0]}


class KnownUrls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def origin(self, workspace: str, url: URL) -> Origin | None:
        origin: Origin | None = self._database.run(ORIGIN, of=_digest(workspace, url)).scalar()
        return origin

    def typed(self, workspace: str, text: str) -> None:
        self._add(workspace, _parsed(urls_in(text, TYPED)), "user")

    def seen(self, workspace: str, texts: Iterable[str], sent: str = "") -> None:
        """An address whose host stood in what was `sent` may be an echo, with anything the model put in it."""
        sent = _letters(html.unescape(unquote_plus(unquote_plus(sent))))
        fresh = [
            url for url in _parsed(texts) if not any(_letters(name or "") in sent for name in (url.raw_host, url.host))
        ]
        self._add(workspace, fresh, "network")

    def prune(self) -> None:
        self._database.run(known_urls.delete().where(known_urls.c.seen_at < time.time() - KEEP_SECONDS))

    def _add(self, workspace: str, urls: list[URL], origin: Origin) -> None:
        urls = [*urls, *{url.origin() / "robots.txt" for url in urls}]  # which a polite fetcher reads first
        if rows := [{"digest": _digest(workspace, url), "origin": origin, "seen_at": time.time()} for url in urls]:
            with self._database.transaction():
                self._database.connection.execute(ADD, rows)


def _parsed(texts: Iterable[str]) -> list[URL]:
    urls = []
    for text in set(texts):
        with contextlib.suppress(RefusedError):
            urls.append(parse_url(text))
    return urls


def _letters(text: str) -> str:
    """Without all that a host's spelling may vary in."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _digest(workspace: str, url: URL) -> bytes:
    return hashlib.sha256(f"{workspace} {url.origin()}{url.raw_path_qs}".encode()).digest()[:16]
