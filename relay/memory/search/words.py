"""Cuts text of any script into terms. An entry and a query must pass through the same rules."""

import functools
import re
import unicodedata

# Thai, Lao, Tibetan, Burmese, Khmer, Hangul, kana and Han: no spaces between words, or particles joined to them.
UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
INDIC = "\u0900-\u0963\u0966-\u0dff"  # its vowel signs are not letters to `\w`
RUN = re.compile(f"([{UNSPACED}]+)|((?:[^\\W_{UNSPACED}]|[{INDIC}])+)")
ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670]")
PLAIN = str.maketrans({"ı": "i", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ة": "ه", "ى": "ي"})
AFFIXES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=..[^sui])s$", ""),
        (r"^(?=.{3})(.*[aeiouy].*?)(?<=...)(?:ing|ed)$", r"\1"),
        (r"(?<=....)(?:ation|ment|ness|ful|ity|ive|ion|ate|ly|er|al|at)$", ""),
        (r"(?<=...)e$", ""),
        (r"(?<=..)(?:y|ie)$", "i"),
        (r"(?<=..)([a-z])\1$", r"\1"),
        (r"(?<=...)(?:[ая]ми|[ое]го|[ое]му|[аеиоуыюя][вмх]|[аеиоуыьюя]{1,2})$", ""),
        (r"^[وبفك]?ال(?=..)", ""),
    )
]
LONGEST_WORD = 40
FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about after all also am an and any are as at be been before being both but by can could d did do does
        doing for from had has have he her hers him his how i if in into is it its just kind ll m many me much my of on
        or our re s she should so some t than that the their them then there these they this those to type us ve was we
        were what when where which who whom whose why will with would you your""",
    )
)


def fold(text: str) -> str:
    bare = ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(PLAIN)


def terms(text: str, without: frozenset[str] = frozenset()) -> list[str]:
    """Each once, in order. Unspaced text gives its characters and their pairs, which needs no dictionary."""
    found = []
    for unspaced, word in RUN.findall(fold(text)):
        if unspaced:
            found += [unspaced[start : start + 2] for start in range(len(unspaced) - 1)]
            found += [each for each in unspaced if each >= "\u3400" or len(unspaced) == 1]  # those that can be words
        elif word not in without:
            found.append(_stem(word[:LONGEST_WORD]))
    return list(dict.fromkeys(found))


def said_by(name: str) -> str:
    return f"@{fold(name)}"


@functools.lru_cache(1024)
def _stem(word: str) -> str:
    for pattern, replacement in AFFIXES:
        word = pattern.sub(replacement, word)
    return word
