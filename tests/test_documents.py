"""The fixtures come from LibreOffice and common libraries, by `fixtures/make_documents.py`."""

import contextlib
import os
import random
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from agent_runner.documents import text_of

FIXTURES = Path(__file__).with_name("fixtures")
LETTER = [
    "Grüße, 世界",
    "One word\tafter a tab",
    "after a   break",
    "Item\tNote\tPrice",
    "Green tea\t\t4",
    "Total\t\t4",
]
TALK = ["[Slide 1]", "Shown", "first", "[notes] Smile", "[Slide 2]", "Made first", "left\t\tright"]
READABLE = ("letter.docx", "letter.odt", "letter.pdf", "costs.xlsx", "costs.ods", "talk.pptx", "talk.odp")


def costs(time="09:05:00", total="2.01", joined="ab"):
    return [
        "[Sheet Costs & more]",
        "1:\tItem\t\t\tTwo lines",
        f"2:\t2024-02-29\t2024-03-01 14:30:00\t{time}\tTRUE",
        f"5:\t\t1.005\t1.005\t{total}\t12.5%\t{joined}",
        "[Sheet Second]",
        "1:" + "\t" * 28 + "far",
    ]


@pytest.fixture
def file(tmp_path):
    """Its name tells nothing."""
    return tmp_path / "-file"


def rewritten(file, name, part, change, packing=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(FIXTURES / name) as source, zipfile.ZipFile(file, "w", packing) as target:
        for each in source.namelist():
            target.writestr(each, change(source.read(each)) if each == part else source.read(each))
    return file


@pytest.mark.parametrize(
    ("name", "lines"),
    {
        "letter.docx": [*LETTER, "The end[comment 0]", "[comment 0] Is it?", "[header] Acme Ltd"],
        "letter.odt": [*LETTER, "[comment: Is it?]The end"],
        "draft.docx": ["We agree[footnote 2]", "- Milk", "Beside", "Boxed", "[footnote 2] Mostly"],
        "draft.odt": ["We agree[note: Mostly]", "- Milk", "Beside", "Boxed"],
        "costs.xlsx": costs(),
        "costs.ods": costs(time="9:05:00"),
        "uncalculated.xlsx": costs(total="=B5+C5", joined='="a"&"b"'),
        "inline.xlsx": ["[Sheet Mac]", "1:\tinline\t2024-02-29\t36:00:00\t#DIV/0!", "[Sheet Secret, hidden]"],
        "talk.pptx": TALK,
        "talk.odp": TALK,
    }.items(),
)
def test_a_document_is_told_by_its_content_and_read_in_order(file, name, lines):
    file.write_bytes((FIXTURES / name).read_bytes())
    assert list(text_of(file)) == lines


def test_a_pdf_keeps_its_pages_and_columns(file, monkeypatch):
    file.write_bytes((FIXTURES / "letter.pdf").read_bytes())
    monkeypatch.chdir(file.parent)
    lines = [" ".join(line.split()) for line in text_of(Path(file.name)) if line]
    assert lines[:3] == ["[Page 1]", "Acme Ltd", "Grüße, 世界"] and "Item Note Price" in lines
    assert lines[-3:] == ["[Page 2]", "Acme Ltd", "The end"]


def test_without_poppler_a_pdf_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr("agent_runner.documents.pdf.SYSTEM_PATH", str(tmp_path))
    with pytest.raises(ValueError, match="install poppler-utils"):
        list(text_of(FIXTURES / "letter.pdf"))


def test_any_other_file_is_no_document(tmp_path):
    (tmp_path / "notes.pdf").write_text("A PDF starts with %PDF-1.7")
    (tmp_path / "empty.docx").touch()
    os.mkfifo(tmp_path / "pipe")
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as archive:
        archive.writestr("mimetype", "application/epub+zip")
    assert [text_of(each) for each in (tmp_path, tmp_path / "missing", *tmp_path.iterdir())] == [None] * 6


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("letter.doc", r"old binary format.*\.docx"),
        ("costs.xls", r"old binary format.*\.xlsx"),
        ("locked.xlsx", "password"),
        ("locked.pdf", "password"),
        ("scan.pdf", "no text.*scan"),
    ],
)
def test_what_cannot_be_read_says_why(name, cause):
    with pytest.raises(ValueError, match=cause):
        list(text_of(FIXTURES / name))


@pytest.mark.parametrize("name", READABLE)
def test_half_a_file_is_damaged(file, name):
    content = (FIXTURES / name).read_bytes()
    file.write_bytes(content[: len(content) // 2])
    with pytest.raises(ValueError, match="damaged"):
        list(text_of(file))


@pytest.mark.parametrize("name", READABLE)
def test_changed_bytes_raise_nothing_but_value_errors(file, name):
    chance = random.Random(name)
    for _ in range(10 if name.endswith("pdf") else 150):
        content = bytearray((FIXTURES / name).read_bytes())
        for place in (chance.randrange(len(content)), -chance.randrange(1, 1000), -chance.randrange(1, 30)):
            content[place] = chance.randrange(256)
        file.write_bytes(content)
        with contextlib.suppress(ValueError):
            list(text_of(file) or ())


ENTITIES = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10 if level else "ha"}">' for level in range(10))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"<d>" + b" " * (20 << 20) + b"</d>", "unpacks to far more"),
        (lambda: b"<p>" + b"<r/>" * 1_100_000 + b"</p>", "unpacks to far more"),
        (lambda: b"<p>" * 5000 + b"</p>" * 5000, "damaged"),
        (lambda: f"<!DOCTYPE d [{ENTITIES}]><p><t>&e9;</t></p>", "damaged"),
    ],
)
def test_a_bomb_is_refused(file, content, cause):
    with pytest.raises(ValueError, match=cause):
        list(text_of(rewritten(file, "letter.docx", "word/document.xml", lambda _: content())))


def test_a_cell_repeated_without_end_is_refused(file):
    row = b'<table-row t:number-rows-repeated="999999999"><table-cell t:number-columns-repeated="999999999">'
    content = b'<d xmlns:t="t">' + row + b"<p>" + b"x" * 1000 + b"</p></table-cell></table-row></d>"
    with pytest.raises(ValueError, match="unpacks to far more"):
        sum(1 for _ in text_of(rewritten(file, "costs.ods", "content.xml", lambda _: content)))


def test_a_long_sheet_is_read_in_flat_memory(file):
    rows = "".join(f"<row><c><v>{number}</v></c></row>" for number in range(20_000))
    rewritten(file, "inline.xlsx", "xl/worksheets/sheet1.xml", lambda _: f"<w><sheetData>{rows}</sheetData></w>")
    list(text_of(FIXTURES / "inline.xlsx"))  # so that no import is counted
    tracemalloc.start()
    try:
        assert sum(1 for _ in text_of(file)) == 20_002
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


def test_importing_it_loads_no_parser():
    check = "import sys, agent_runner.documents; assert not {'zipfile', 'xml', 'datetime'} & set(sys.modules)"
    subprocess.run([sys.executable, "-S", "-c", check], cwd=FIXTURES.parents[1], check=True)
