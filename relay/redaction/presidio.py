"""Personal data, by Presidio's patterns and checksums. It finds no names. The relay's own process never loads this."""

import json
import select
import sys
from collections.abc import Iterator

import tldextract
from presidio_analyzer import predefined_recognizers as known

from .personal import COULD_BE_PERSONAL

IDLE_SECONDS = 60
WINDOW, OVERLAP = 1000, 150  # some of its patterns take quadratic time


class OfflineEmailRecognizer(known.EmailRecognizer):
    """The original downloads a list of domain endings."""

    _extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)

    def validate_result(self, pattern_text: str) -> bool:
        return bool(self._extract(pattern_text).fqdn)


RECOGNIZERS = {
    "card number": known.CreditCardRecognizer(),
    "IBAN": known.IbanRecognizer(),
    "mail address": OfflineEmailRecognizer(),
    "social security number": known.UsSsnRecognizer(),
    "phone number": known.PhoneRecognizer(),
}


def find(text: str) -> Iterator[tuple[int, int, str]]:
    for shift in range(0, len(text), WINDOW):
        window = text[shift : shift + WINDOW + OVERLAP]
        for kind, recognizer in RECOGNIZERS.items() if COULD_BE_PERSONAL.search(window) else ():
            for found in recognizer.analyze(window, recognizer.supported_entities, None):  # type: ignore[arg-type]
                # A bare number, or one with dots, is far more often an id, a time or an address than a phone.
                bare = kind == "phone number" and not set("+( -") & set(window[found.start : found.end])
                if found.score >= 0.4 and not bare:
                    yield shift + found.start, shift + found.end, kind


def mask(text: str) -> str:
    pieces, position = [], 0
    for start, end, kind in sorted(find(text)):
        if start >= position:
            pieces += [text[position:start], f"[{kind}]"]
        position = max(position, end)
    return "".join(pieces) + text[position:]


if __name__ == "__main__":
    while select.select([sys.stdin], [], [], IDLE_SECONDS)[0] and (line := sys.stdin.readline()):
        print(", ".join(sorted({kind for _, _, kind in find(json.loads(line))})), flush=True)
