"""OpenDocument: .odt, .ods and .odp."""

import re
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from .limits import (
    MOST_COLUMNS,
    Heading,
)
from .office import number_text
from .zipped import attribute, elements, tabbed

OPEN_UNSHOWN = {"tracked-changes", "master-styles", "note-citation", "page-number", "binary-data", "creator", "date"}


def _open_text(element: Element) -> str:
    """Paragraphs and rows end in a line break."""
    tag = element.tag
    if tag in OPEN_UNSHOWN and not (tag == "date" and element.attrib):  # a field has attributes, a comment's date none
        return ""
    if tag == "s":
        return " " * min(int(attribute(element, "c") or 1), 100)
    if tag == "table-row":
        return _open_row(element, _open_text) + "\n"
    pieces = [_open_spacing(element.text)]
    for each in element:
        pieces += [_open_text(each), _open_spacing(each.tail)]
    text = {"tab": "\t", "line-break": "\n"}.get(tag) or "".join(pieces)
    if tag == "text-box":
        return f"\n{text}"
    if tag in ("note", "annotation"):
        return f"[{'note' if tag == 'note' else 'comment'}: {' '.join(text.split())}]"
    return f"{text}\n" if tag in ("p", "h") else f"- {text}" if tag == "list-item" and text.strip() else text


def _open_spacing(text: str | None) -> str:
    """Real tabs, breaks and runs of spaces are elements."""
    return re.sub(r"[ \t\r\n]+", " ", text or "")


def _open_row(row: Element, shown: Callable[[Element], str]) -> str:
    cells: list[str] = []
    for cell in row:
        if cell.tag.endswith("table-cell"):
            repeats = int(attribute(cell, "number-columns-repeated") or 1)
            cells += [shown(cell)] * min(repeats, MOST_COLUMNS - len(cells))
    while cells and not cells[-1]:  # every row is padded to the sheet's full width
        cells.pop()
    return tabbed(cells)


def odt_or_odp(archive: ZipFile, part: str) -> Iterator[str]:
    slide = 0
    for block in elements(archive, part, {"p", "h", "list-item", "table-row", "notes", *OPEN_UNSHOWN}, {"page"}):
        if block.tag == "page":
            yield Heading(f"[Slide {(slide := slide + 1)}]")
        elif text := _open_text(block).rstrip():
            yield from ("[notes] " * (block.tag == "notes") + line for line in text.split("\n") if line)


def ods(archive: ZipFile, part: str) -> Iterator[str]:
    number = 1
    for block in elements(archive, part, {"table-row"}, {"table"}):
        if block.tag == "table":
            number = 1
            yield Heading(f"[Sheet {attribute(block, 'name')}]")
        else:
            first, number = number, number + int(attribute(block, "number-rows-repeated") or 1)
            if line := _open_row(block, _ods_cell):
                yield from (f"{each}:\t{line}" for each in range(first, number))


def _ods_cell(cell: Element) -> str:
    if date := attribute(cell, "date-value"):
        return date.replace("T", " ").removesuffix(" 00:00:00")
    text, kind, value = _open_text(cell), attribute(cell, "value-type"), attribute(cell, "value")
    if value and kind != "string" and not text.strip().isalpha():  # TRUE may be stored as the number 1
        return number_text(float(value), "%" * (kind == "percentage"), False)
    return text
