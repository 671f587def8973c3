"""Secrets inside base64, hex or percent encoding. A run is cut only if what it decodes to holds one."""

import binascii
from collections.abc import Iterator
from urllib.parse import unquote_to_bytes

import re2

from sidecar.scrubber import Span

from . import formats

STANDARD = bytes.maketrans(b"-_", b"+/")


def _base64(run: bytes) -> Iterator[bytes]:
    digits = run.translate(STANDARD, b"=\r\n")
    for skipped in range(4):  # the run may start with letters that are not part of the encoding
        yield binascii.a2b_base64(digits[skipped:] + b"A" * (-(len(digits) - skipped) % 4))


def _hex(run: bytes) -> Iterator[bytes]:
    digits = run.translate(None, b" :\r\n")
    for skipped in range(2):
        yield binascii.a2b_hex(digits[skipped:] + b"0" * ((len(digits) - skipped) % 2))


def _percent(run: bytes) -> Iterator[bytes]:
    yield unquote_to_bytes(run)


RUNS = [
    (re2.compile(rb"(?:[\w+/-]{56,}\r?\n)+[\w+/=-]*|[\w+/-]{24,}=*"), _base64),
    (re2.compile(rb"(?:[[:xdigit:]][ :]?\r?\n?){39,}[[:xdigit:]]"), _hex),
    (re2.compile(rb"[\w.~:/+=-]*%[\w.~:/+=%-]+"), _percent),
]


def find(data: bytes) -> Iterator[Span]:
    for pattern, decode in RUNS:
        for run in pattern.finditer(data):
            if any(any(formats.find(plain)) for plain in decode(run[0])):
                yield run.span()
