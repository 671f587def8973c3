"""Office Open XML: .docx, .xlsx and .pptx."""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from .limits import (
    MOST_COLUMNS,
    Heading,
)
from .zipped import attribute, elements, tabbed

UNSHOWN = {"pPr", "rPr", "rPh", "del", "moveFrom", "Fallback"}  # a fallback repeats the choice before it
SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote", "commentReference": "comment"}
DATE, TIME = "ymd", "hms"
BUILT_IN_FORMATS = {
    **dict.fromkeys((*range(14, 18), 22, *range(27, 32), 36, *range(50, 59)), DATE),
    **dict.fromkeys((*range(18, 22), *range(32, 36), 45, 47), TIME),
    9: "%",
    10: "%",
    46: "[h]",
}


def related(archive: ZipFile, part: str, *kinds: str) -> dict[str, str]:
    """The parts of these kinds that `part` refers to, by id."""
    folder, name = posixpath.split(part)
    if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in archive.NameToInfo:
        return {}
    return {
        each.attrib["Id"]: posixpath.normpath(posixpath.join(folder, each.attrib["Target"])).lstrip("/")
        for each in elements(archive, listing, {"Relationship"})
        if each.attrib["Type"].rpartition("/")[2] in kinds
    }


def _office_text(element: Element) -> str:
    """Paragraphs and rows end in a line break."""
    tag = element.tag
    if tag == "t":
        return element.text or ""
    if tag in UNSHOWN or (tag == "fld" and element.get("type") == "slidenum"):
        return ""
    if tag in NOTES:
        return f"[{NOTES[tag]} {attribute(element, 'id')}]"
    if tag == "tr":
        return tabbed(list(_office_cells(element))) + "\n"
    text = SIGNS.get(tag) or "".join(map(_office_text, element))
    if tag == "txbxContent":
        return f"\n{text}"
    return "- " * (element.find("pPr/numPr") is not None) + f"{text}\n" if tag == "p" else text


def _office_cells(row: Element) -> Iterator[str]:
    for each in row:
        if each.tag == "tc":
            yield _office_text(each)
            for span in each.iterfind("tcPr/gridSpan"):
                yield from [""] * (min(int(attribute(span, "val")), MOST_COLUMNS) - 1)
        else:
            yield from _office_cells(each)  # a form's field wraps its cell


def _office_lines(archive: ZipFile, part: str) -> Iterator[str]:
    for block in elements(archive, part, {"p", "tr", "Fallback"}):
        if text := _office_text(block).rstrip():
            yield text


def docx(archive: ZipFile, part: str) -> Iterator[str]:
    yield from _office_lines(archive, part)
    for notes in related(archive, part, *(f"{kind}s" for kind in NOTES.values())).values():
        for note in elements(archive, notes, set(NOTES.values())):
            if text := _office_text(note).strip():
                yield f"[{note.tag} {attribute(note, 'id')}] {text}"
    for kind in ("header", "footer"):
        lines = (line for each in related(archive, part, kind).values() for line in _office_lines(archive, each))
        yield from (f"[{kind}] {line}" for line in dict.fromkeys(lines))


def pptx(archive: ZipFile, part: str) -> Iterator[str]:
    slides = related(archive, part, "slide")
    # A section lists its slides again, with no reference.
    references = filter(None, (attribute(each, "id") for each in elements(archive, part, {"sldId"})))
    for number, reference in enumerate(references, 1):
        yield Heading(f"[Slide {number}]")
        yield from _office_lines(archive, slides[reference])
        for notes in related(archive, slides[reference], "notesSlide").values():
            yield from (f"[notes] {line}" for line in _office_lines(archive, notes))


def xlsx(archive: ZipFile, part: str) -> Iterator[str]:
    strings = [
        _unescaped(_office_text(each))
        for shared in related(archive, part, "sharedStrings").values()
        for each in elements(archive, shared, {"si"})
    ]
    formats = {
        str(style): code
        for styles in related(archive, part, "styles").values()
        for style, code in enumerate(_number_formats(archive, styles))
    }
    from_1904 = any(each.get("date1904") in ("1", "true") for each in elements(archive, part, {"workbookPr"}))

    def shown(cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext("v")
        if kind == "inlineStr":
            return _unescaped(_office_text(cell))
        if not value:  # a library writes formulas that nothing has worked out yet
            return f"={formula}" if kind != "str" and (formula := cell.findtext("f")) else ""
        if kind == "n":
            return number_text(float(value), formats.get(cell.get("s", "0"), ""), from_1904)
        return strings[int(value)] if kind == "s" else str(value == "1").upper() if kind == "b" else _unescaped(value)

    sheets = related(archive, part, "worksheet")
    for sheet in elements(archive, part, {"sheet"}):
        if cells_part := sheets.get(attribute(sheet, "id")):  # else it is a chart
            yield Heading(f"[Sheet {sheet.get('name')}{', hidden' * (sheet.get('state', 'visible') != 'visible')}]")
            number = 0
            for row in elements(archive, cells_part, {"row"}):
                cells: list[str] = []
                for cell in row.iterfind("c"):
                    if text := shown(cell):
                        cells += [""] * (_column(cell.get("r", "")) - 1 - len(cells))
                    cells.append(text)
                number = int(row.get("r", number + 1))
                if line := tabbed(cells):
                    yield f"{number}:\t{line}"


def _column(reference: str) -> int:
    letters = reversed(reference.rstrip("0123456789")[:3])
    return min(MOST_COLUMNS, sum((ord(letter) - 64) * int(26**place) for place, letter in enumerate(letters)))


def _unescaped(text: str) -> str:
    """Excel writes the control characters that XML cannot hold as `_x000D_`."""
    return re.sub(r"_x00([01][0-9A-F]|5F)_", lambda found: "_" if found[1] == "5F" else " ", text)


def _number_formats(archive: ZipFile, part: str) -> Iterator[str]:
    """For each cell style, its format's code without literal text, colours and locales."""
    codes = dict(BUILT_IN_FORMATS)
    for group in elements(archive, part, {"numFmts", "cellXfs"}):
        for each in group:
            number = int(each.get("numFmtId", 0))
            if each.tag == "numFmt":
                codes[number] = re.sub(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^]]*\]', "", each.attrib["formatCode"].lower())
            else:
                yield codes.get(number, "")


def number_text(value: float, code: str, from_1904: bool) -> str:
    """Dates are ISO, and other numbers keep their digits: a format's rounding would falsify sums."""
    if "%" in code:
        return f"{value * 100:.15g}%"
    if not re.search(f"[{DATE}{TIME}]", code) or not 0 <= value < 2_900_000:
        return f"{value:.15g}"
    seconds = round(value * 86_400)
    if re.search("[hs]", code) and not re.search("[yd]", code) and ("[" in code or value < 1):
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    # Excel counts a 29 February 1900.
    first_day = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 31 if value < 60 else 30)
    return str(first_day + timedelta(seconds=seconds)).removesuffix(" 00:00:00")
