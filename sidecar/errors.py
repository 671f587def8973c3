"""The errors that are worded for a person: one line, with the cause and the fix."""

from collections.abc import Iterable, Mapping
from typing import Any

EXIT_SETUP = 78  # EX_CONFIG: starting again would fail again


class PlainError(Exception):
    """Shown as it is, without a traceback."""


class SetupError(PlainError):
    """The installation is wrong, and only its owner can mend it."""


class RefusedError(PlainError):
    """One request was turned down."""


class CodedError(RefusedError):
    """A refusal that a program can tell from others."""

    def __init__(self, code: str, message: str, /, **details: Any) -> None:
        super().__init__(message)
        self.code, self.details = code, details


class UnreachableError(PlainError):
    """Something that we rely on gave no answer. Trying again may work."""


def wrong_arguments(faults: Iterable[Mapping[str, Any]]) -> str:
    """Words the `errors()` of pydantic's `ValidationError`."""
    return "Wrong arguments. " + "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in faults)
