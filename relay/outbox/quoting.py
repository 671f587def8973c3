"""Other people's text inside our own Markdown: it stays text, and nothing in it is invisible."""

import re
import unicodedata

BLANK_LETTERS = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"


def inline(text: str, longest: int = 300) -> str:
    shown = visible(text if len(text) <= longest else f"{text[:longest]}…").replace("\n", "⏎")
    ticks = _longer_than_any(shown, 1)
    return f"{ticks} {shown} {ticks}"


def block(text: str) -> str:
    fence = _longer_than_any(text, 3)
    return f"{fence}\n{visible(text)}\n{fence}"


def visible(text: str) -> str:
    return re.sub(r"[^\n\t -~]", lambda found: _spelt_out(found[0]), text)


def _spelt_out(character: str) -> str:
    variation = "VARIATION SELECTOR" in unicodedata.name(character, "")
    hidden = not character.isprintable() or variation or character in BLANK_LETTERS
    return f"<U+{ord(character):04X}>" if hidden else character


def _longer_than_any(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
