"""What no document may exceed, and the words for one that cannot be read."""

import zipfile
import zlib

LARGEST_PART, MOST_PACKED, MOST_HELD = 256 << 20, 200, 1_000_000  # bytes; times its packed size; XML elements
MOST_TEXT, MOST_COLUMNS = 100_000_000, 16_384
DAMAGED = "is damaged or cut short. Ask for it again."
ENCRYPTED = "is protected by a password. Ask for a copy without one."
TOO_LARGE = "unpacks to far more than a document should. Ask for a smaller part of it."
# Bad XML is a SyntaxError, a bad offset an OSError, and endless nesting a RuntimeError.
SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    SyntaxError,
    LookupError,
    ValueError,
    RuntimeError,
    OverflowError,
)


class UnreadableError(Exception):
    """Its words follow the file's name."""


class Heading(str):
    """A line of ours. A document with no others has no text."""
