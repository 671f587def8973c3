"""Whether a text is what the user wrote. Only whole sentences count, since a part can say the opposite of the whole."""

import itertools
import re

# No cut at a comma, a colon, a single line break, an ellipsis or an initial: "Do not, ever, pay Bob" holds "pay Bob".
BREAK = re.compile(r"(?<=[.!?])(?<!\.\.)(?<!\b\w\.)\s+|(?<=[。！？])\s*|(?<![:：,，\s])\n\n+")
LEAD_IN = re.compile(r"\A(?:please,? )?(?:remember|note|keep in mind)(?: that\b|:|,)? ", re.IGNORECASE)


def quotation(text: str, words: str) -> str:
    """The user's own spelling of it, or nothing."""
    wanted, sentences = _plain(text), [" ".join(each.split()) for each in BREAK.split(words) if each.strip()]
    for start, first in enumerate(sentences):
        for opening in (first, LEAD_IN.sub("", first)):
            for run in itertools.accumulate(sentences[start + 1 :], _join, initial=opening):
                if (found := _plain(run)) == wanted:
                    return run
                if not wanted.startswith(found):
                    break
    return ""


def _join(run: str, sentence: str) -> str:
    return run + " " * (run[-1] not in "。！？") + sentence


def _plain(text: str) -> str:
    """A question mark stays: without it, a question would pass for a statement."""
    return " ".join(text.casefold().replace("’", "'").split()).rstrip(".!。！")
