"""Whether a text is what the user wrote. Only whole sentences count, since a part can say the opposite of the whole."""

import re

# No cut at a comma, a colon, a single line break, an ellipsis or an initial: "Do not, ever, pay Bob" holds "pay Bob".
BREAK = re.compile(r"(?<=[.!?])(?<!\.\.)(?<!\b\w\.)\s+|(?<=[。！？])\s*|(?<![:：,，\s])\n\n+")
LEAD_IN = re.compile(r"\A(?:please,? )?(?:remember|note|keep in mind)(?: that\b|:|,)? ", re.IGNORECASE)
STOPS = ".!。！"  # a question mark stays: without it, a question would pass for a statement


def quotation(text: str, words: str) -> str:
    """The user's own spelling of it, or nothing. It runs on the event loop, so each sentence is read only once."""
    wanted = _plain(" ".join(text.split())).rstrip(STOPS)
    sentences = [" ".join(each.split()) for each in BREAK.split(words) if each.strip()]
    spaced = [each + " " * (each[-1] not in "。！？") for each in sentences]
    whole, at = _plain("".join(spaced)), 0
    starts: list[tuple[int, int, int]] = []  # the place in `whole`, the sentence, and the place in that
    ends: dict[int, int] = {}
    for number, sentence in enumerate(sentences):
        lead_in = found[0] if (found := LEAD_IN.match(sentence)) else ""
        starts += [(at + len(_plain(each)), number, len(each)) for each in ("", lead_in)]
        ends.setdefault(at + len(_plain(sentence).rstrip(STOPS)), number)
        at += len(_plain(spaced[number]))
    for at, first, skipped in starts:
        if wanted and (last := ends.get(at + len(wanted))) is not None and whole.startswith(wanted, at):
            return "".join(spaced[first : last + 1])[skipped:].rstrip()
    return ""


def _plain(text: str) -> str:
    return text.casefold().replace("’", "'")
