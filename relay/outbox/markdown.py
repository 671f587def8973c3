"""Markdown as text with styles. Where markup is in doubt it stays as written, so no character is lost."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import pyromark

OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
INLINE = {"Strong": "bold", "Emphasis": "italic", "Strikethrough": "strikethrough"}
BLOCKS = ("Paragraph", "Heading", "CodeBlock", "BlockQuote", "HtmlBlock", "Table", "List")
ESCAPABLE = b"*_`~[]#>|"  # before any other character, a backslash is more likely a path or TeX
DEEPEST_INDENT, WIDEST_COLUMN = 6, 40


@dataclass
class Style:
    start: int
    end: int
    entity: dict[str, str]


@dataclass
class Styled:
    text: str
    styles: list[Style] = field(default_factory=list)


def render(markdown: str) -> Styled:
    renderer = Renderer(markdown.encode())
    for event, where in pyromark.events_with_range(markdown, options=OPTIONS):
        renderer.take(event, where["start"], where["end"])
    text = "".join(renderer.pieces)
    languages = "".join(style.entity.get("language", "") for style in renderer.styles if style.end > style.start)
    lost = Counter(markdown) - Counter(text + languages)
    return Styled(markdown) if any(map(str.isalnum, lost)) or not text.strip() else Styled(text, renderer.styles)


class Renderer:
    def __init__(self, source: bytes) -> None:
        self.pieces: list[str] = []
        self.styles: list[Style] = []
        self._source = source
        self._length = self._breaks = self._lists = self._read_to = 0
        self._at_bullet = False
        self._open: list[tuple[str, Any, int, int]] = []
        self._rows: list[list[str]] = []

    def take(self, event: Any, start: int, end: int) -> None:
        kind, value = _unpack(event)
        written = self._source[start:end] if kind not in ("Start", "End") else b""
        match kind:
            case "Start":
                self._start(*_unpack(value), start, end)
            case "End":
                self._end(start, end)
            case "Text" if self._open[-1][0] != "CodeBlock":
                escaped = start > self._read_to and self._source[start - 1] == ord("\\")
                self._write("\\" * (escaped and written[:1] not in ESCAPABLE) + written.decode())
                self._read_to = end
            case "Code":
                self._write(value)
                self._style(self._length - len(value), type="code")
            case "SoftBreak" | "HardBreak":
                self._write("\\\n" if written.startswith(b"\\") else "\n")
            case "Rule":
                self._breaks = 2
                self._write(written.decode().strip())
                self._breaks = 2
            case _:
                self._write(value)

    def _start(self, tag: str, detail: Any, start: int, end: int) -> None:
        if tag in BLOCKS:
            self._breaks = max(self._breaks, 1 if self._lists else 2)
        if tag == "List":
            self._lists += 1
        elif tag == "Item":
            self._breaks, self._at_bullet = max(self._breaks, 1), False
            number = re.match(rb"\s*(\d+[.)])", self._source[start : start + 16])
            self._write("  " * min(self._lists - 1, DEEPEST_INDENT) + (number[1].decode() if number else "•") + " ")
            self._at_bullet = True
        elif tag in ("TableHead", "TableRow"):
            self._rows.append([])
        elif tag in INLINE:
            detail = self._literal_marker(tag, start, end)
            self._write(detail)
        elif tag == "Link" and detail["link_type"] in ("Autolink", "Email"):
            self._write("<")
        if tag in ("Table", "CodeBlock", "Heading", "BlockQuote"):
            self._write("")
        self._open.append((tag, detail, self._length, len(self.pieces)))

    def _end(self, start: int, end: int) -> None:
        tag, detail, since, first_piece = self._open.pop()
        match tag:
            case "Strong" | "Emphasis" | "Strikethrough":
                self._write(detail) if detail else self._style(since, type=INLINE[tag])
            case "Heading":
                self._style(since, type="bold")
            case "BlockQuote" if all(outer[0] != "BlockQuote" for outer in self._open):
                self._style(since, type="blockquote")
            case "CodeBlock":
                self._drop_last_newline()
                self._style(since, type="pre", language=_unpack(detail)[1] or "")
            case "HtmlBlock":
                self._drop_last_newline()
            case "Link" | "Image":
                self._link(detail, "".join(self.pieces[first_piece:]))
            case "TableCell":
                self._rows[-1].append("".join(self.pieces[first_piece:]))
                del self.pieces[first_piece:]
                self._length = since
            case "Table":
                self._table(since)
            case "List":
                self._lists -= 1
        if tag in BLOCKS:
            self._breaks = 1 if self._lists else 2

    def _literal_marker(self, tag: str, start: int, end: int) -> str:
        """The marks in `2*3*4`, `2**3**4`, `__init__` and `~/a~` are part of the text."""
        mark = self._source[start : start + 2]
        mark = mark if tag != "Emphasis" and mark[0] == mark[1] else mark[:1]
        joined = self._source[max(0, start - 1) : start].isalnum() or self._source[end : end + 1].isalnum()
        return mark.decode() if joined or mark in (b"__", b"~") else ""

    def _link(self, detail: dict[str, str], label: str) -> None:
        """A link always shows where it leads: its label may be an attacker's."""
        target = quote(detail["dest_url"], safe="%/:?#[]@!$&'()*+,;=~")
        if detail["link_type"] in ("Autolink", "Email"):
            self._write(">")
        elif target and label != target:
            self._write(f" ({target}")
            if target.startswith(("http://", "https://")):
                self._style(self._length - len(target), type="text_link", url=target)
            self._write(f' "{detail["title"]}")' if detail["title"] else ")")

    def _table(self, since: int) -> None:
        rows, self._rows = self._rows, []
        widths = [min(WIDEST_COLUMN, max(map(len, column))) for column in zip(*rows, strict=True)]
        lines = [" | ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines.insert(1, "-+-".join("-" * width for width in widths))
        self._write("\n".join(lines))
        self._style(since, type="pre")

    def _write(self, text: str) -> None:
        if self._breaks and self._length and not self._at_bullet:
            ending = "".join(self.pieces[-3:])[-2:]
            text = "\n" * (self._breaks - len(ending) + len(ending.rstrip("\n"))) + text
        self._breaks, self._at_bullet = 0, self._at_bullet and not text
        self.pieces.append(text)
        self._length += len(text)

    def _drop_last_newline(self) -> None:
        if self.pieces and self.pieces[-1].endswith("\n"):
            self.pieces[-1] = self.pieces[-1][:-1]
            self._length -= 1

    def _style(self, start: int, **entity: str) -> None:
        if not self._rows:  # a table is one block of code
            self.styles.append(Style(start, self._length, {name: value for name, value in entity.items() if value}))


def _unpack(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))
