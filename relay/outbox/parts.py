"""Styled text as messages that Telegram accepts."""

from collections.abc import Iterator
from typing import Any

from .markdown import Style, Styled

TEXT_LIMIT, MOST_ENTITIES = 4096, 100
Part = dict[str, Any]


def split(styled: Styled) -> list[Part]:
    waiting = sorted(styled.styles, key=lambda style: style.start, reverse=True)
    current: list[Style] = []
    parts = []
    for start, end in ranges(styled.text):
        current = [style for style in current if style.end > start]
        while waiting and waiting[-1].start < end:
            current.append(waiting.pop())
        if (text := styled.text[start:end]).strip():
            entities = [_entity(style, text, start) for style in current[:MOST_ENTITIES]]
            parts.append({"text": text, "entities": [entity for entity in entities if entity["length"]]})
    return parts


def ranges(text: str) -> Iterator[tuple[int, int]]:
    """Cuts at a paragraph, else a line, else a word."""
    start = 0
    while start < len(text):
        fitting = text[start : start + TEXT_LIMIT].encode("utf-16-le")[: 2 * TEXT_LIMIT].decode("utf-16-le", "ignore")
        size, gap = len(fitting), ""
        if start + size < len(text):
            cuts = ((fitting.rfind(each, size // 2), each) for each in ("\n\n", "\n", " "))
            size, gap = next((cut for cut in cuts if cut[0] > 0), (size, ""))
        yield start, start + size
        start += size + len(gap)


def _entity(style: Style, text: str, shift: int) -> dict[str, Any]:
    start, end = max(0, style.start - shift), max(0, style.end - shift)
    return style.entity | {"offset": _units(text[:start]), "length": _units(text[start:end])}


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
