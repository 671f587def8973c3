"""A web page as text, with its links. No tree is built, so time and memory follow the page's size."""

import re
from dataclasses import dataclass, field
from urllib.parse import urljoin

from lxml import etree

from relay.gate.known_urls import MOST_FROM_ONE
from sidecar.errors import RefusedError

HIDDEN = {"script", "style", "noscript", "template", "svg", "nav", "footer", "iframe", "select"}
BLOCKS = {"title", "p", "div", "br", "tr", "ul", "ol", "table", "pre", "blockquote", "section", "article", "dt", "dd"}
OPENINGS = {"li": "\n- ", "td": " | ", "th": " | ", **{f"h{level}": f"\n\n{'#' * level} " for level in range(1, 7)}}


@dataclass
class Page:
    """The parser's target."""

    url: str
    links: list[str] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    _hidden: int = 0
    _verbatim: int = 0
    _link: str = ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._hidden += tag in HIDDEN
        self._verbatim += tag == "pre"
        self._write(OPENINGS.get(tag, "\n" * (tag in BLOCKS)))
        if tag == "a":  # a short relative link can stand for a long address, so only so many are spelt out
            self._link = _absolute(self.url, attributes.get("href", "#")) if len(self.links) < MOST_FROM_ONE else ""

    def end(self, tag: str) -> None:
        if tag == "a" and self._link and not self._hidden:
            self.links.append(self._link)
            self._write(f" <{self._link}>")
        self._write("\n" * (tag in BLOCKS or OPENINGS.get(tag, "").startswith("\n\n")))
        self._hidden -= tag in HIDDEN
        self._verbatim -= tag == "pre"

    def data(self, text: str) -> None:
        self._write(text if self._verbatim else re.sub(r"\s+", " ", text))

    def close(self) -> str:
        lines = (line.rstrip() for line in "".join(self.pieces).splitlines())
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()

    def _write(self, text: str) -> None:
        if not self._hidden:
            self.pieces.append(text)


def readable(url: str, content: bytes, charset: str | None) -> tuple[str, list[str]]:
    page, declared = Page(url), None if b"charset" in content[:2048].lower() else "utf-8"
    try:
        parser = etree.HTMLParser(target=page, encoding=charset or declared)  # type: ignore[call-overload]
        return str(etree.fromstring(content or b" ", parser)), page.links
    except (etree.LxmlError, LookupError, ValueError) as error:
        raise RefusedError(f"That page cannot be read as HTML: {error}") from error


def _absolute(base: str, href: str) -> str:
    try:
        link = "" if href.startswith("#") else urljoin(base, href.strip())
    except ValueError:
        return ""
    return link if link.startswith(("http://", "https://")) and len(link) <= 2000 else ""
