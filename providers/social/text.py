"""How X and Bluesky read a text: its length, and the links, mentions and tags in it."""

import unicodedata
from collections.abc import Iterator
from functools import cache

import regex  # type: ignore[import-untyped]

GRAPHEME = regex.compile(r"\X")

# X's rules are version 3 of twitter-text's.
LINK_WEIGHT, LONGEST_LINK = 23, 4096
LIGHT = regex.compile(r"[\x00-\u10ff\u2000-\u200d\u2010-\u201f\u2032-\u2037]")
PICTURE = r"\p{Extended_Pictographic}\ufe0f?\p{Emoji_Modifier}?"
EMOJI = regex.compile(
    r"[#*0-9]\ufe0f?\u20e3|\p{Regional_Indicator}{2}|\U0001f3f4[\U000e0061-\U000e007a]{5}\U000e007f"
    rf"|(?![©®](?!\ufe0f)){PICTURE}(?:\u200d{PICTURE}){{0,3}}"
)
LETTER = r"a-z0-9\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u036f\u1e00-\u1eff"
IN_PATH = rf"[{LETTER}\p{{Cyrillic}}!*';:=+,.$/%#\[\]\-\u2013_~@|&]"
X_LINK = (
    r"(?<![a-z0-9@\uff20$#\uff03])"
    r"(?:https?://t\.co/[a-z0-9]+|"
    r"(?:https?://(?:[^\W_][\w-]{0,62}(?<![-_])\.){0,20}[^\W_](?:[^\W_]|-){0,62}(?<!-)\."
    rf"|(?<![-_./])(?:[{LETTER}][{LETTER}-]{{0,62}}\.){{1,20}})"
    r"(?:\L<endings>|xn--[a-z0-9-]+)(?![a-z0-9@+-])(?::[0-9]+)?"
    rf"(?:/(?:{IN_PATH}|\({IN_PATH}+\))*(?<=[{LETTER}\p{{Cyrillic}}+\-=_#/)]))?)"
    r"(?:\?[a-z0-9!?*'@();:&=+$/%#\[\]\-_.,~|]*[a-z0-9\-_&=#/])?"
)

DOMAIN = r"(?:[a-z0-9][a-z0-9-]{0,62}\.){1,20}[a-z][a-z0-9-]{0,61}[a-z0-9]"
FACET = regex.compile(
    rf"(?<![^\s(])(?:@(?P<mention>{DOMAIN})|(?P<link>https?://[^\s/]\S*|(?P<bare>{DOMAIN})(?![\w@])(?:[/?#]\S*)?))"
    r"|(?<!\S)[#\uff03](?![\ufe0f\u20e3])(?P<tag>[^\s\u00ad\u2060\u200a-\u200d\u20e2]+)",
    regex.IGNORECASE,
)
LONGEST_TAG, LONGEST_TAG_BYTES = 64, 640


def graphemes(text: str) -> int:
    return len(GRAPHEME.findall(text))


def weighted_length(text: str) -> int:
    text = unicodedata.normalize("NFC", text)
    if "." in text:
        text = _x_link().sub(lambda link: "u" * LINK_WEIGHT if _is_link(link[0]) else link[0], text)
    text = EMOJI.sub("ee", text)
    return 2 * len(text) - len(LIGHT.findall(text))


def facets(text: str) -> Iterator[tuple[str, str, int, int]]:
    """Each one's kind and value, and where it starts and ends in UTF-8."""
    for match in FACET.finditer(text):
        if match["mention"]:
            kind, shown, value = "mention", match[0], match["mention"].lower()
        elif match["link"]:
            if match["bare"] and match["bare"].rpartition(".")[2].lower() not in _endings():
                continue
            kind, shown = "link", _without_punctuation(match[0])
            value = f"https://{shown}" if match["bare"] else shown
        else:
            value = regex.sub(r"(?r)\p{P}+$", "", match["tag"])
            too_long = graphemes(value) > LONGEST_TAG or len(value.encode()) > LONGEST_TAG_BYTES
            if too_long or not regex.search(r"[^\d\p{P}]", value):
                continue
            kind, shown = "tag", match[0][0] + value
        start = len(text[: match.start()].encode())
        yield kind, value, start, start + len(shown.encode())


def _is_link(link: str) -> bool:
    try:
        regex.split(r"[/?:]", link.partition("://")[2] or link)[0].encode("idna")
    except UnicodeError:  # as when a label is too long in punycode
        return False
    return len(link) <= LONGEST_LINK


def _without_punctuation(link: str) -> str:
    """A closing bracket belongs to a link only if the link opened it."""
    while link[-1] in ".,;:!?'\"\u2019\u201d\u2026\u3002" or (link[-1] == ")" and link.count(")") > link.count("(")):
        link = link[:-1]
    return link


@cache
def _x_link() -> regex.Pattern[str]:
    return regex.compile(X_LINK, regex.IGNORECASE, endings=_endings())


@cache
def _endings() -> frozenset[str]:
    """The top-level domains, from the list that tldextract ships."""
    import tldextract

    return frozenset(each.rpartition(".")[2] for each in tldextract.TLDExtract(None, suffix_list_urls=()).tlds)
