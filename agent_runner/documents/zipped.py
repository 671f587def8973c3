"""Zipped XML, in flat memory."""

import re
from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from .limits import (
    ENCRYPTED,
    LARGEST_PART,
    MOST_HELD,
    MOST_PACKED,
    MOST_TEXT,
    TOO_LARGE,
    UnreadableError,
)


def elements(archive: ZipFile, part: str, whole: Collection[str], opening: Collection[str] = ()) -> Iterator[Element]:
    """The outermost elements named in `whole`, and the start tags named in `opening`. Tags lose their namespaces."""
    entry = archive.getinfo(part)  # zipfile unpacks no more than this declares
    if entry.flag_bits & 1:
        raise UnreadableError(ENCRYPTED)
    if entry.file_size > min(LARGEST_PART, max(1 << 24, MOST_PACKED * entry.compress_size)):
        raise UnreadableError(TOO_LARGE)
    parents: list[Element] = []
    wanted, held = None, 0
    with archive.open(entry) as file:
        for event, element in iterparse(file, ("start", "end")):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]
                if (held := held + 1) > MOST_HELD:
                    raise UnreadableError(TOO_LARGE)
                if wanted is None:
                    parents.append(element)
                    if element.tag in whole:
                        wanted = element
                    elif element.tag in opening:
                        yield element
            elif wanted is None or element is wanted:
                if wanted is not None:
                    yield wanted
                parents.pop()
                wanted, held = None, len(parents)
                if parents:
                    parents[-1].remove(element)  # so that memory stays flat


def attribute(element: Element, name: str) -> str:
    """One with a namespace, whichever that is: Office has two sets of them."""
    return next((value for key, value in element.items() if key.endswith("}" + name)), "")


def tabbed(cells: list[str]) -> str:
    if sum(map(len, cells)) > MOST_TEXT:
        raise UnreadableError(TOO_LARGE)
    return "\t".join(re.sub(r"\s*[\t\n]\s*", " ", cell.strip()) if cell else "" for cell in cells).rstrip("\t")
