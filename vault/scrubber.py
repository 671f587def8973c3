"""Masks the vault's own secrets, in the spellings that a server may echo them in.

A mask is as long as what it covers, so a reply keeps its length and its structure.
"""

import html
import json
from base64 import b64encode
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from urllib.parse import quote, quote_plus

import re2

URL_SAFE = bytes.maketrans(b"+/", b"-_")


def spellings(secret: str) -> set[bytes]:
    raw, in_json = secret.encode(), json.dumps(secret)[1:-1]
    percent = [quote(secret), quote(secret, safe=""), quote_plus(secret), "".join(f"%{b:02X}" for b in raw)]
    lower_percent = [re2.sub("%..", lambda escape: escape[0].lower(), each) for each in percent]
    texts = [secret, in_json, in_json.replace("/", "\\/"), html.escape(secret), raw.hex(), raw.hex().upper()]
    found = {text.encode() for text in (*texts, *percent, *lower_percent)}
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

    def mask(self, data: bytes) -> bytes:
        return _cover(data, self._spans(data))

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """The masked part that no later byte can change, and the rest, which is usually empty."""
        spans, cut = self._spans(data), self._open_ending(data)
        for start, end in reversed(spans):
            if start < cut < end:
                cut = start
        return _cover(data, spans)[:cut], data[cut:]

    async def stream(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        rest = b""
        async for chunk in chunks:
            settled, rest = self.split(rest + chunk)
            if settled:
                yield settled
        if rest:
            yield self.mask(rest)

    def _spans(self, data: bytes) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        while self._needles and (found := self._pattern.search(data, spans[-1][0] + 1 if spans else 0)):
            spans.append(found.span())
        return spans

    def _open_ending(self, data: bytes) -> int:
        """Where the longest ending starts that is also the start of a needle."""
        cut, tail = len(data), max(0, len(data) - self._longest + 1)
        for needle in self._needles:
            start = data.find(needle[0], tail, cut)
            while start >= 0 and not (len(data) - start < len(needle) and needle.startswith(data[start:])):
                start = data.find(needle[0], start + 1, cut)
            cut = cut if start < 0 else start
        return cut


def _cover(data: bytes, spans: list[tuple[int, int]]) -> bytes:
    if not spans:
        return data
    covered = bytearray(data)
    for start, end in spans:
        covered[start:end] = b"*" * (end - start)
    return bytes(covered)
