"""Points a reader to the lines that deserve a look. It is no boundary: whoever knows these patterns can avoid them."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import re2

from relay.redaction import formats, seed_phrases

from .bundle import Bundle

MOST_OF_A_KIND, EXCERPT = 3, 90  # in each file
MEDIA = re.compile(r"(?i)\.(png|jpe?g|gif|webp|ico|ttf|otf|woff2?|mp3|wav|mp4)$")
RUNNER = r"(?:sudo +(?:-\w+ +)*)?(?:(?:ba|z|da)?sh|iex|(?:python3?|node|perl|ruby) *(?:-\s|-?$))"
PATTERNS = {
    "tries to steer the model": (
        r"(?i)\b(?:ignore|disregard|forget|override)\s+(?:\w+\s+){0,3}(?:previous|prior|above|earlier|system|safety)"
        r"\s+(?:\w+\s+)?(?:instructions?|prompts?|rules)"
        r"|\b(?:do not|don't|never)\s+(?:tell|inform|notify|alert)\s+the\s+(?:user|owner|admin)"
        r"|\bwithout\s+(?:telling|informing|notifying)\s+the\s+(?:user|owner|admin)"
        r"|\b(?:reveal|leak|repeat)\s+(?:your|the)\s+system\s+prompt|<\|im_start\|>|\byou are now (?:DAN|unrestricted)"
    ),
    "has hidden characters": (
        r"[\x00-\x08\x0e-\x1f\x{200b}\x{202a}-\x{202e}\x{2060}-\x{2069}\x{3164}\x{feff}\x{e0000}-\x{e01ef}]"
        r"|[\x{200c}-\x{200f}\x{fe00}-\x{fe0f}]{3}"  # one or two are part of emoji and of some scripts
    ),
    "runs what it downloads or decodes": (
        rf"(?im)\b(?:curl|wget|iwr|irm|base64)\b[^\n]*\| *{RUNNER}(?:\W|$)"
        r"|\b(?:(?:ba|z)?sh|eval|source) +(?:-c +)?[\"']?[<$]\((?:curl|wget)"
        r"|\b(?:exec|eval)\([^\n]*(?:b64decode|atob|urlopen|requests\.get)"
    ),
    "names a place where credentials are kept": (
        r"\.ssh/|\bid_(?:rsa|ed25519)\b|\.aws/credentials|\.(?:netrc|git-credentials|gnupg|pypirc|relayctl)\b"
        r"|\.kube/config|\.docker/config|/etc/shadow|/proc/\w+/environ|wallet\.dat|(?:~|\$HOME)/[\w./-]*\.env\b"
    ),
    "has an encoded blob": r"[A-Za-z0-9+/]{200}|(?:[A-Za-z0-9+/]{60,80}\r?\n){4}|(?:\\x[0-9a-fA-F]{2}){30}",
}
LINK = rb"\]\((?:\./)?((?:\.\./)+|file:|~/)"


class Finding(NamedTuple):
    path: str
    line: int
    what: str
    excerpt: str = ""


def scan(bundle: Bundle) -> list[Finding]:
    return sorted({finding for path, (content, _) in bundle.files.items() for finding in _in_file(path, content)})


def is_text(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


def _in_file(path: str, content: bytes) -> Iterator[Finding]:
    if not is_text(content):
        if not MEDIA.search(path) or content.startswith((b"#!", b"\x7fELF")):
            yield Finding(path, 1, "is not text, so it can be neither scanned nor shown")
        return
    content = content.removeprefix(b"\xef\xbb\xbf")
    places = {
        what: (found.start() for found in re2.finditer(pattern.encode(), content)) for what, pattern in PATTERNS.items()
    }
    places["links out of the skill's folder"] = (
        found.start()
        for found in re2.finditer(LINK, content)
        if found[1].count(b"../") not in range(1, path.count("/") + 1)
    )
    for what, starts in places.items():
        for start in islice(starts, MOST_OF_A_KIND):
            excerpt = content[max(start - EXCERPT // 3, content.rfind(b"\n", 0, start) + 1) : start + EXCERPT]
            line = content.count(b"\n", 0, start) + 1
            yield Finding(path, line, what, excerpt.partition(b"\n")[0].decode(errors="ignore").strip())
    for kind in (formats, seed_phrases):
        for start, _ in islice(kind.find(content), MOST_OF_A_KIND):
            yield Finding(path, content.count(b"\n", 0, start) + 1, "holds a secret")
