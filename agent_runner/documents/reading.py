"""Tells a document's format by its content, and reads it."""

import mmap
import posixpath
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from zipfile import ZipFile

from .limits import (
    DAMAGED,
    ENCRYPTED,
    MOST_TEXT,
    SIGNS_OF_DAMAGE,
    TOO_LARGE,
    Heading,
    UnreadableError,
)
from .office import docx, pptx, related, xlsx
from .open_document import ods, odt_or_odp
from .pdf import pdf
from .zipped import elements

ZIP, OLE, OPEN_DOCUMENT = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", b"application/vnd.oasis.opendocument."
OFFICE_NAMES = (OPEN_DOCUMENT, b"[Content_Types].xml", b"_rels/.rels", b"docProps/")
OLE_STREAMS = {
    "EncryptedPackage": ENCRYPTED,
    "WordDocument": "is in Word's old binary format. Ask for it as .docx or PDF.",
    "PowerPoint Document": "is in PowerPoint's old binary format. Ask for it as .pptx or PDF.",
    "Workbook": "is in Excel's old binary format. Ask for it as .xlsx or CSV.",
}


def lines_of(path: Path, start: bytes) -> Iterator[str] | None:
    try:
        if start.lstrip().startswith(b"%PDF-"):
            return _checked(path, pdf(path))
        if start.startswith(ZIP) and (lines := _zipped(path, start)):
            return _checked(path, lines)
        if start.startswith(OLE):
            _refuse_binary_office(path)
    except UnreadableError as error:
        raise ValueError(f"{path} {error}") from error
    return None


def _checked(path: Path, lines: Iterator[str]) -> Iterator[str]:
    size, has_text = 0, False
    try:
        for line in lines:
            if (size := size + len(line) + 1) > MOST_TEXT:
                raise UnreadableError(TOO_LARGE)
            has_text = has_text or not (isinstance(line, Heading) or line.isspace() or not line)
            yield from line.replace("\0", "").split("\n")
    except UnreadableError as error:
        raise ValueError(f"{path} {error}") from error
    except SIGNS_OF_DAMAGE as error:
        raise ValueError(f"{path} {DAMAGED}") from error
    if not has_text:
        raise ValueError(f"{path} holds no text. If it is a scan, ask for its pages as photos.")


def _refuse_binary_office(path: Path) -> None:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for stream, cause in OLE_STREAMS.items():
            if content.find(f"{stream}\0".encode("utf-16-le")) >= 0:
                raise UnreadableError(cause)


def _zipped(path: Path, start: bytes) -> Iterator[str] | None:
    try:
        with zipfile.ZipFile(path) as archive:
            reader = _reader(archive)
    except SIGNS_OF_DAMAGE as error:
        if any(name in start for name in OFFICE_NAMES):
            raise UnreadableError(DAMAGED) from error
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
                True for _ in elements(archive, "META-INF/manifest.xml", {"encryption-data"})
            ):
                raise UnreadableError(ENCRYPTED)
            return ods if kind.startswith(b"spreadsheet") else odt_or_odp, "content.xml"
    for part in related(archive, "", "officeDocument").values():
        if part.endswith("workbook.bin"):
            raise UnreadableError("is in Excel's binary format. Ask for it as .xlsx or CSV.")
        if read := {"word": docx, "xl": xlsx, "ppt": pptx}.get(posixpath.dirname(part)):
            return read, part
    return None
