"""Values of no known shape that are given a secret's name, and look random."""

import math
import re
from collections import Counter
from collections.abc import Iterator

import re2

from sidecar.scrubber import Span

from .formats import PLACEHOLDER

NAME = r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|secret|auth|master)[_ -]?key)"
NAMED = rf"""{NAME}["'*`]{{0,3}}[ \t]{{0,4}}(?:[:=]|:=|=>)[ \t*]{{0,4}}["'`]?|authorization: ?(?:bearer|basic|token) """
VALUE = r"""([^\s"'`,;&<>()\[\]{}]{12,})"""
IN_A_URL = r"://[^\x00- /:@]{1,64}:([^\x00- /@]{8,256})@[\w\[$][\w:.{-]"  # strict, or a large binary file would match
ASSIGNMENT = re2.compile(f"(?i)(?:{NAMED}){VALUE}|{IN_A_URL}".encode())
CODE = re.compile(rb"[$%/~.*].*|[A-Za-z_]+\d{0,3}(?:[._-]+[A-Za-z_]+\d{0,3})+")  # a variable, a path or a dotted name
LEAST_BITS = 3  # for a character; hex has four at most


def find(data: bytes) -> Iterator[Span]:
    for found in ASSIGNMENT.finditer(data):
        if _looks_random(found[group := found.lastindex]):
            yield found.span(group)


def _looks_random(value: bytes) -> bool:
    shares = [count / len(value) for count in Counter(value).values()]
    mixed = re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)
    random = -sum(share * math.log2(share) for share in shares) >= min(LEAST_BITS, math.log2(len(value)) - 0.5)
    return bool(mixed and random and not CODE.fullmatch(value[:200]) and not PLACEHOLDER.search(value))
