"""Cuts secrets out of text: those that we hold, and those that look like one."""

import re
from collections.abc import Iterable
from typing import Any

from sidecar.scrubber import Scrubber, cut_out

from . import assignments, encodings, formats, seed_phrases

# Read backwards from the end of a text: its last word, and before it any wrapped base64 or spaced hex.
OPEN_RUN = re.compile(rb"\S*+(?:\n\r?[\w+/-]{56,}+|[ :\r\n]{1,3}(?:[0-9a-fA-F]{2})++(?!\w))*+")


class Redactor:
    def __init__(self, known: Iterable[str] = ()) -> None:
        self._scrubber = Scrubber(secret for secret in known if secret)

    def redact(self, text: str, unfinished: bool = False) -> str:
        """With `unfinished`, an ending that more text could turn into a secret is left off."""
        data = self._scrubber.redact(text, unfinished).encode()
        spans = [span for kind in (formats, encodings, seed_phrases, assignments) for span in kind.find(data)]
        return cut_out(data[: _settled(data)] if unfinished else data, spans)

    def redact_all(self, data: Any, named: bool = False, name: str = "") -> Any:
        """Each text in a piece of JSON, which stays well formed. With `named`, its key can tell that it is a secret."""
        if isinstance(data, dict):
            return {key: self.redact_all(each, named, f"{key}=" * named) for key, each in data.items()}
        if isinstance(data, list | tuple):
            return [self.redact_all(each, named) for each in data]
        return self.redact(name + data).removeprefix(name) if isinstance(data, str) else data

    def holds_secret(self, text: str) -> bool:
        """Only what is plainly one, since a message that does is refused."""
        return (
            self._scrubber.redact(text) != text
            or any(formats.find(text.encode()))
            or any(seed_phrases.find(text.encode()))
        )


def _settled(data: bytes) -> int:
    run = OPEN_RUN.match(data[::-1])
    cut = min(len(data) - (run.end() if run else 0), formats.open_ending(data))
    return seed_phrases.open_ending(data[:cut])
