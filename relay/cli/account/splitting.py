"""`--split`: cuts a long text as the outbox does, but never within a span of Telethon's markup."""

import re
from collections.abc import Iterator

from relay.outbox.parts import TEXT_LIMIT, ranges

from .flags import wrong

MARKDOWN = re.compile(r"(```|\*\*|__|~~|`).+?\1|\[[^][]*]\([^)]{0,4096}\)", re.DOTALL)
TAGS = "a|b|strong|i|em|u|s|del|code|pre|blockquote|tg-emoji"
HTML = re.compile(rf"<({TAGS})[\s>].*?(</\1\s*>|\Z)|<[^<>]*>|&#?\w+;", re.DOTALL | re.IGNORECASE)


def split(text: str, parse_mode: str | None) -> Iterator[str]:
    while text.strip():
        [(_, end), *later] = ranges(text[: TEXT_LIMIT + 1])
        start = later[0][0] if later else end
        spans = (HTML if parse_mode == "html" else MARKDOWN).finditer(text) if parse_mode else ()
        if (span := next((each for each in spans if each.end() > end), None)) and span.start() < end:
            if len(span[0].encode("utf-16-le")) > 2 * TEXT_LIMIT:
                raise wrong(f"The span at {span[0][:40]!r} is over {TEXT_LIMIT} UTF-16 units. Make several of it.")
            start = end = span.start() or span.end()
        if text[:end].strip():
            yield text[:end]
        text = text[start:]
