"""Wallet seed phrases: twelve or more words in a row from BIP-39's English list, which TON uses too."""

import re
from collections.abc import Iterator

from mnemonic import Mnemonic

from sidecar.scrubber import Span

WORDS = frozenset(word.encode() for word in Mnemonic("english").wordlist)
WORD, BETWEEN = re.compile(rb"[A-Za-z\x80-\xff]+"), re.compile(rb"[\s\d,.;:)|*\"'-]{1,12}")
SHORTEST, FEWEST_DIFFERENT = 12, 9


def find(data: bytes) -> Iterator[Span]:
    for start, end, words in _runs(data):
        if len(words) >= SHORTEST and len(set(words)) >= FEWEST_DIFFERENT:
            yield start, end


def open_ending(data: bytes) -> int:
    """Where a run starts that the next word could make longer."""
    for start, end, _ in _runs(data):
        if end == len(data) or BETWEEN.fullmatch(data, end):
            return start
    return len(data)


def _runs(data: bytes) -> Iterator[tuple[int, int, list[bytes]]]:
    start = end = 0
    words: list[bytes] = []
    for found in WORD.finditer(data):
        if (word := found[0].lower()) not in WORDS:
            continue
        if not (words and BETWEEN.fullmatch(data, end, found.start())):
            yield from [(start, end, words)] if words else []
            start, words = found.start(), []
        words.append(word)
        end = found.end()
    yield from [(start, end, words)] if words else []
