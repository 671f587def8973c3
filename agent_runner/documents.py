"""The text of PDF, Office and OpenDocument files, as a stream of lines. A table's cells are separated by tabs.

Every sandbox imports this as it starts, so the modules that only a document needs are imported where they are used.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element
    from zipfile import ZipFile

LARGEST_PART, MOST_PACKED, MOST_HELD = 256 << 20, 200, 1_000_000  # bytes; times its packed size; XML elements
MOST_TEXT, MOST_COLUMNS = 100_000_000, 16_384
ZIP, OLE, OPEN_DOCUMENT = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", b"application/vnd.oasis.opendocument."
OFFICE_NAMES = (OPEN_DOCUMENT, b"[Content_Types].xml", b"_rels/.rels", b"docProps/")
DAMAGED = "is damaged or cut short. Ask for it again."
ENCRYPTED = "is protected by a password. Ask for a copy without one."
TOO_LARGE = "unpacks to far more than a document should. Ask for a smaller part of it."
OLE_STREAMS = {
    "EncryptedPackage": ENCRYPTED,
    "WordDocument": "is in Word's old binary format. Ask for it as .docx or PDF.",
    "PowerPoint Document": "is in PowerPoint's old binary format. Ask for it as .pptx or PDF.",
    "Workbook": "is in Excel's old binary format. Ask for it as .xlsx or CSV.",
}


class _UnreadableError(Exception):
    """Its words follow the file's name."""


class _Heading(str):
    """A line of ours. A document with no others has no text."""


def text_of(path: Path) -> Iterator[str] | None:
    """None for any other kind of file. Bad input raises ValueError, here or while the lines are read."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(1024)
    try:
        if start.lstrip().startswith(b"%PDF-"):
            return _checked(path, _pdf(path))
        if start.startswith(ZIP) and (lines := _zipped(path, start)):
            return _checked(path, lines)
        if start.startswith(OLE):
            _refuse_binary_office(path)
    except _UnreadableError as error:
        raise ValueError(f"{path} {error}") from error
    return None


def _signs_of_damage() -> tuple[type[Exception], ...]:
    """Bad XML is a SyntaxError, a bad offset an OSError, and endless nesting a RuntimeError."""
    import zipfile
    import zlib

    built_in = EOFError, OSError, SyntaxError, LookupError, ValueError, RuntimeError, OverflowError
    return zipfile.BadZipFile, zlib.error, *built_in


def _checked(path: Path, lines: Iterator[str]) -> Iterator[str]:
    size, has_text = 0, False
    try:
        for line in lines:
            if (size := size + len(line) + 1) > MOST_TEXT:
                raise _UnreadableError(TOO_LARGE)
            has_text = has_text or not (isinstance(line, _Heading) or line.isspace() or not line)
            yield from line.replace("\0", "").split("\n")
    except _UnreadableError as error:
        raise ValueError(f"{path} {error}") from error
    except _signs_of_damage() as error:
        raise ValueError(f"{path} {DAMAGED}") from error
    if not has_text:
        raise ValueError(f"{path} holds no text. If it is a scan, ask for its pages as photos.")


def _refuse_binary_office(path: Path) -> None:
    import mmap

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for stream, cause in OLE_STREAMS.items():
            if content.find(f"{stream}\0".encode("utf-16-le")) >= 0:
                raise _UnreadableError(cause)


def _pdf(path: Path) -> Iterator[str]:
    import shutil
    import subprocess

    from .environment import SYSTEM_PATH

    if not (program := shutil.which("pdftotext", path=SYSTEM_PATH)):
        raise _UnreadableError("is a PDF, and pdftotext is not installed. The owner can install poppler-utils.")

    def start(*options: str, errors: int) -> subprocess.Popen[str]:
        command = [program, "-layout", "-enc", "UTF-8", *options, str(path.absolute()), "-"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, encoding="utf-8", errors="replace")

    page, headed = 1, 0
    with start(errors=subprocess.DEVNULL) as process:
        assert process.stdout
        for line in process.stdout:
            page += line.count("\f")
            if (text := line.replace("\f", "").rstrip()) and page != headed:
                yield _Heading(f"[Page {(headed := page)}]")
            if page == headed:
                yield text
    if process.returncode:  # asked again for the cause, since warnings beside the text could fill a pipe
        complaint = start("-l", "1", errors=subprocess.PIPE).communicate()[1]
        raise _UnreadableError(ENCRYPTED if "Incorrect password" in complaint else DAMAGED)


# Zipped XML, which the other six formats are.


def _zipped(path: Path, start: bytes) -> Iterator[str] | None:
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            reader = _reader(archive)
    except _signs_of_damage() as error:
        if any(name in start for name in OFFICE_NAMES):
            raise _UnreadableError(DAMAGED) from error
        return None

    def lines(read: Callable[[ZipFile, str], Iterator[str]], part: str) -> Iterator[str]:
        with zipfile.ZipFile(path) as archive:
            yield from read(archive, part)

    return lines(*reader) if reader else None


def _reader(archive: ZipFile) -> tuple[Callable[[ZipFile, str], Iterator[str]], str] | None:
    if "mimetype" in archive.namelist():
        with archive.open("mimetype") as file:
            kind = file.read(100).removeprefix(OPEN_DOCUMENT)
        if kind.startswith((b"text", b"spreadsheet", b"presentation")):
            if "encrypted-package" in archive.namelist() or any(
                True for _ in _elements(archive, "META-INF/manifest.xml", {"encryption-data"})
            ):
                raise _UnreadableError(ENCRYPTED)
            return _ods if kind.startswith(b"spreadsheet") else _odt_or_odp, "content.xml"
    for part in _related(archive, "", "officeDocument").values():
        if part.endswith("workbook.bin"):
            raise _UnreadableError("is in Excel's binary format. Ask for it as .xlsx or CSV.")
        if read := {"word": _docx, "xl": _xlsx, "ppt": _pptx}.get(posixpath.dirname(part)):
            return read, part
    return None


def _elements(archive: ZipFile, part: str, whole: Collection[str], opening: Collection[str] = ()) -> Iterator[Element]:
    """The outermost elements named in `whole`, and the start tags named in `opening`. Tags lose their namespaces."""
    from xml.etree.ElementTree import iterparse

    entry = archive.getinfo(part)  # zipfile unpacks no more than this declares
    if entry.flag_bits & 1:
        raise _UnreadableError(ENCRYPTED)
    if entry.file_size > min(LARGEST_PART, max(1 << 24, MOST_PACKED * entry.compress_size)):
        raise _UnreadableError(TOO_LARGE)
    parents: list[Element] = []
    wanted, held = None, 0
    with archive.open(entry) as file:
        for event, element in iterparse(file, ("start", "end")):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]
                if (held := held + 1) > MOST_HELD:
                    raise _UnreadableError(TOO_LARGE)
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


def _attribute(element: Element, name: str) -> str:
    """One with a namespace, whichever that is: Office has two sets of them."""
    return next((value for key, value in element.items() if key.endswith("}" + name)), "")


def _row(cells: list[str]) -> str:
    if sum(map(len, cells)) > MOST_TEXT:
        raise _UnreadableError(TOO_LARGE)
    return "\t".join(re.sub(r"\s*[\t\n]\s*", " ", cell.strip()) if cell else "" for cell in cells).rstrip("\t")


# Office Open XML.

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


def _related(archive: ZipFile, part: str, *kinds: str) -> dict[str, str]:
    """The parts of these kinds that `part` refers to, by id."""
    folder, name = posixpath.split(part)
    if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in archive.NameToInfo:
        return {}
    return {
        each.attrib["Id"]: posixpath.normpath(posixpath.join(folder, each.attrib["Target"])).lstrip("/")
        for each in _elements(archive, listing, {"Relationship"})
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
        return f"[{NOTES[tag]} {_attribute(element, 'id')}]"
    if tag == "tr":
        return _row(list(_office_cells(element))) + "\n"
    text = SIGNS.get(tag) or "".join(map(_office_text, element))
    if tag == "txbxContent":
        return f"\n{text}"
    return "- " * (element.find("pPr/numPr") is not None) + f"{text}\n" if tag == "p" else text


def _office_cells(row: Element) -> Iterator[str]:
    for each in row:
        if each.tag == "tc":
            yield _office_text(each)
            for span in each.iterfind("tcPr/gridSpan"):
                yield from [""] * (min(int(_attribute(span, "val")), MOST_COLUMNS) - 1)
        else:
            yield from _office_cells(each)  # a form's field wraps its cell


def _office_lines(archive: ZipFile, part: str) -> Iterator[str]:
    for block in _elements(archive, part, {"p", "tr", "Fallback"}):
        if text := _office_text(block).rstrip():
            yield text


def _docx(archive: ZipFile, part: str) -> Iterator[str]:
    yield from _office_lines(archive, part)
    for notes in _related(archive, part, *(f"{kind}s" for kind in NOTES.values())).values():
        for note in _elements(archive, notes, set(NOTES.values())):
            if text := _office_text(note).strip():
                yield f"[{note.tag} {_attribute(note, 'id')}] {text}"
    for kind in ("header", "footer"):
        lines = (line for each in _related(archive, part, kind).values() for line in _office_lines(archive, each))
        yield from (f"[{kind}] {line}" for line in dict.fromkeys(lines))


def _pptx(archive: ZipFile, part: str) -> Iterator[str]:
    slides = _related(archive, part, "slide")
    # A section lists its slides again, with no reference.
    references = filter(None, (_attribute(each, "id") for each in _elements(archive, part, {"sldId"})))
    for number, reference in enumerate(references, 1):
        yield _Heading(f"[Slide {number}]")
        yield from _office_lines(archive, slides[reference])
        for notes in _related(archive, slides[reference], "notesSlide").values():
            yield from (f"[notes] {line}" for line in _office_lines(archive, notes))


def _xlsx(archive: ZipFile, part: str) -> Iterator[str]:
    strings = [
        _unescaped(_office_text(each))
        for shared in _related(archive, part, "sharedStrings").values()
        for each in _elements(archive, shared, {"si"})
    ]
    formats = {
        str(style): code
        for styles in _related(archive, part, "styles").values()
        for style, code in enumerate(_number_formats(archive, styles))
    }
    from_1904 = any(each.get("date1904") in ("1", "true") for each in _elements(archive, part, {"workbookPr"}))

    def shown(cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext("v")
        if kind == "inlineStr":
            return _unescaped(_office_text(cell))
        if not value:  # a library writes formulas that nothing has worked out yet
            return f"={formula}" if kind != "str" and (formula := cell.findtext("f")) else ""
        if kind == "n":
            return _number(float(value), formats.get(cell.get("s", "0"), ""), from_1904)
        return strings[int(value)] if kind == "s" else str(value == "1").upper() if kind == "b" else _unescaped(value)

    sheets = _related(archive, part, "worksheet")
    for sheet in _elements(archive, part, {"sheet"}):
        if cells_part := sheets.get(_attribute(sheet, "id")):  # else it is a chart
            yield _Heading(f"[Sheet {sheet.get('name')}{', hidden' * (sheet.get('state', 'visible') != 'visible')}]")
            number = 0
            for row in _elements(archive, cells_part, {"row"}):
                cells: list[str] = []
                for cell in row.iterfind("c"):
                    if text := shown(cell):
                        cells += [""] * (_column(cell.get("r", "")) - 1 - len(cells))
                    cells.append(text)
                number = int(row.get("r", number + 1))
                if line := _row(cells):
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
    for group in _elements(archive, part, {"numFmts", "cellXfs"}):
        for each in group:
            number = int(each.get("numFmtId", 0))
            if each.tag == "numFmt":
                codes[number] = re.sub(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^]]*\]', "", each.attrib["formatCode"].lower())
            else:
                yield codes.get(number, "")


def _number(value: float, code: str, from_1904: bool) -> str:
    """Dates are ISO, and other numbers keep their digits: a format's rounding would falsify sums."""
    from datetime import datetime, timedelta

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


# OpenDocument.

OPEN_UNSHOWN = {"tracked-changes", "master-styles", "note-citation", "page-number", "binary-data", "creator", "date"}


def _open_text(element: Element) -> str:
    """Paragraphs and rows end in a line break."""
    tag = element.tag
    if tag in OPEN_UNSHOWN and not (tag == "date" and element.attrib):  # a field has attributes, a comment's date none
        return ""
    if tag == "s":
        return " " * min(int(_attribute(element, "c") or 1), 100)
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
            repeats = int(_attribute(cell, "number-columns-repeated") or 1)
            cells += [shown(cell)] * min(repeats, MOST_COLUMNS - len(cells))
    while cells and not cells[-1]:  # every row is padded to the sheet's full width
        cells.pop()
    return _row(cells)


def _odt_or_odp(archive: ZipFile, part: str) -> Iterator[str]:
    slide = 0
    for block in _elements(archive, part, {"p", "h", "list-item", "table-row", "notes", *OPEN_UNSHOWN}, {"page"}):
        if block.tag == "page":
            yield _Heading(f"[Slide {(slide := slide + 1)}]")
        elif text := _open_text(block).rstrip():
            yield from ("[notes] " * (block.tag == "notes") + line for line in text.split("\n") if line)


def _ods(archive: ZipFile, part: str) -> Iterator[str]:
    number = 1
    for block in _elements(archive, part, {"table-row"}, {"table"}):
        if block.tag == "table":
            number = 1
            yield _Heading(f"[Sheet {_attribute(block, 'name')}]")
        else:
            first, number = number, number + int(_attribute(block, "number-rows-repeated") or 1)
            if line := _open_row(block, _ods_cell):
                yield from (f"{each}:\t{line}" for each in range(first, number))


def _ods_cell(cell: Element) -> str:
    if date := _attribute(cell, "date-value"):
        return date.replace("T", " ").removesuffix(" 00:00:00")
    text, kind, value = _open_text(cell), _attribute(cell, "value-type"), _attribute(cell, "value")
    if value and kind != "string" and not text.strip().isalpha():  # TRUE may be stored as the number 1
        return _number(float(value), "%" * (kind == "percentage"), False)
    return text
