"""Masks known secrets, in the spellings that a server or a model may echo them in."""

import html
import json
from base64 import b64encode
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from urllib.parse import quote, quote_plus

import re2

REDACTED = "[redacted]"
URL_SAFE = bytes.maketrans(b"+/", b"-_")
Span = tuple[int, int]


def spellings(secret: str) -> set[bytes]:
    raw, in_json = secret.encode(), json.dumps(secret)[1:-1]
    percent = [quote(secret), quote(secret, safe=""), quote_plus(secret), "".join(f"%{b:02X}" for b in raw)]
    lower_percent = [re2.sub("%..", lambda escape: escape[0].lower(), each) for each in percent]
    texts = [secret, in_json, in_json.replace("/", "\\/"), html.escape(secret), raw.hex(), raw.hex().upper()]
    found = {text.encode() for text in (*texts, *percent, *lower_percent)}
    found |= {b64encode(raw), b64encode(raw).translate(URL_SAFE)}
    for shift in range(3):  # inside a longer text, base64 may meet the secret at any of three offsets
        whole = b64encode(bytes(shift) + raw)[(shift * 8 + 5) // 6 : (shift + len(raw)) * 8 // 6]
        found |= {whole, whole.translate(URL_SAFE)}
    return found


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._needles = sorted({needle for secret in secrets for needle in spellings(secret)})
        self._longest = max(map(len, self._needles), default=0)
        options = re2.Options()
        options.encoding, options.longest_match = re2.Options.Encoding.LATIN1, True
        options.max_mem, options.log_errors = 64 << 20, False
        self._pattern = re2.compile(b"|".join(map(re2.escape, self._needles)), options)

    def redact(self, text: str, unfinished: bool = False) -> str:
        """For a reader. With `unfinished`, an ending that could grow into a secret is left off."""
        data = text.encode(errors="replace")
        spans = self._spans(data)
        return cut_out(data[: self._settled(data, spans)] if unfinished else data, spans)

    def mask(self, data: bytes) -> bytes:
        """For a program. A mask is as long as what it covers, so a reply keeps its length and structure."""
        return _cover(data, self._spans(data))

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """The masked part that no later byte can change, and the rest, which is usually empty."""
        spans = self._spans(data)
        cut = self._settled(data, spans)
        return _cover(data, spans)[:cut], data[cut:]

    async def stream(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        rest = b""
        async for chunk in chunks:
            settled, rest = self.split(rest + chunk)
            if settled:
                yield settled
        if rest:
            yield self.mask(rest)

    def _spans(self, data: bytes) -> list[Span]:
        spans: list[Span] = []
        while self._needles and (found := self._pattern.search(data, spans[-1][0] + 1 if spans else 0)):
            spans.append(found.span())
        return spans

    def _settled(self, data: bytes, spans: list[Span]) -> int:
        """Where the longest ending starts that is also the start of a needle."""
        cut, tail = len(data), max(0, len(data) - self._longest + 1)
        for needle in self._needles:
            start = data.find(needle[0], tail, cut)
            while start >= 0 and not (len(data) - start < len(needle) and needle.startswith(data[start:])):
                start = data.find(needle[0], start + 1, cut)
            cut = cut if start < 0 else start
        for start, end in reversed(spans):
            if start < cut < end:
                cut = start
        return cut


def cut_out(data: bytes, spans: Iterable[Span]) -> str:
    pieces, position = [], 0
    for start, end in sorted(spans):
        if position <= start < len(data):
            pieces += [data[position:start].decode(errors="ignore"), REDACTED]
        position = max(position, end)
    return "".join(pieces) + data[position:].decode(errors="ignore")


def _cover(data: bytes, spans: list[Span]) -> bytes:
    if not spans:
        return data
    covered = bytearray(data)
    for start, end in spans:
        covered[start:end] = b"*" * (end - start)
    return bytes(covered)
