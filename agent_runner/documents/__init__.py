"""The text of PDF, Office and OpenDocument files, as a stream of lines. A table's cells are separated by tabs."""

from collections.abc import Iterator
from pathlib import Path


def text_of(path: Path) -> Iterator[str] | None:
    """None for any other kind of file. Bad input raises ValueError, here or while the lines are read."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(1024)
    if not start.lstrip().startswith((b"%PDF-", b"PK", b"\xd0\xcf")):
        return None
    from .reading import lines_of  # every sandbox imports this package as it starts

    return lines_of(path, start)
