"""Facts and notes as Markdown that a person can edit, and back. It also reads other products' `MEMORY.md`. No I/O."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

from relay import front_matter
from sidecar.errors import RefusedError

from .facts import one_line

LASTING, FACTS, NOTES = SECTIONS = ("Lasting", "Facts", "Daily notes")
ADVICE = "<!-- Add, change, move or delete lines, and keep their comments. Then: relayctl memory import -->"
# It stands last, so that a file which was cut short has none, and removes nothing.
RECEIPT = re.compile(r"<!--\s+exported\s+from\s+(\w+):([\d\s]*)-->")
LABEL = re.compile(r"(.*) ?<!-- #(\d{1,18}) (\d{4}-\d\d-\d\d)(?: marked (\[.*\]))? -->(.*)")
DATED = re.compile(r"(\d{4}-\d\d-\d\d): (.*)")
MARKUP, ESCAPED = re.compile(r"\A(\d+(?=[.)\\])|(?=[!-/:-@\[-`{-~]))"), re.compile(r"\A(\d*)\\(?=[!-/:-@\[-`{-~])")
BULLET, HEADING = re.compile(r"(\s*)(?:[-*+•]|\d{1,9}[.)])(?:\s+(.*)|$)"), re.compile(r" {0,3}(#{1,6})\s+(.*?)[\s#]*")
RULE, FENCE = re.compile(r"[\s|:=*_§-]*"), re.compile(r"\s*(?:```|~~~)[\w+-]*\s*")
COMMENT = re.compile(r"^[ \t]*<!--(?!\s+#\d).*?-->", re.DOTALL | re.MULTILINE)


@dataclass
class Item:
    text: str
    section: str = ""  # empty under a heading that is not one of ours
    number: int = 0
    day: date | None = None
    marks: list[str] = field(default_factory=list)
    line: int = field(default=0, compare=False)


@dataclass
class Document:
    items: list[Item]
    origin: str = ""  # names the memory that it is an export of
    exported: Sequence[int] = ()  # the entries that it held then


def write(document: Document) -> str:
    parts = ["# Memory", ADVICE]
    for section in SECTIONS:
        parts += [f"## {section}", "\n".join(_line(each) for each in document.items if each.section == section)]
    parts += [f"<!-- exported from {document.origin}: {' '.join(map(str, document.exported))} -->"]
    return "\n\n".join(filter(None, parts)) + "\n"


def read(text: str) -> Document:
    body, receipts = front_matter.split(text)[1], []
    for comment in COMMENT.findall(body):
        receipts += RECEIPT.findall(comment)
    first = text.count("\n") - body.count("\n") + 1
    lines = COMMENT.sub(lambda found: "\n" * found[0].count("\n"), body).split("\n")
    labelled = "<!-- #" in body  # then a parent may be marked, and its words must not pass to another entry
    items = [
        _item(line, heading, [] if labelled else parents, block)
        for line, heading, parents, block in _blocks(list(enumerate(lines, first)))
    ]
    origin, exported = receipts[0] if len(receipts) == 1 else ("", "")
    return Document([each for each in items if each.text], origin, [int(each[:18]) for each in exported.split()])


def _line(item: Item) -> str:
    text = f"{item.day}: {item.text}" if item.section == NOTES else MARKUP.sub(r"\1\\", item.text)
    marks = json.dumps(item.marks).replace("<", r"\u003c").replace(">", r"\u003e")
    return f"- {text} <!-- #{item.number} {item.day}{f' marked {marks}' * bool(item.marks)} -->"


def _blocks(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str, list[str], str]]:
    """Each bullet, paragraph, table row or fenced block: its line, heading, the bullets it is under, and its text."""
    heading, text, start, fenced = "", "", 0, False
    above: list[tuple[int, str]] = []
    parents: list[str] = []
    for (number, line), (_, following) in zip(lines, [*lines[1:], (0, "")], strict=True):
        fenced ^= (is_fence := bool(FENCE.fullmatch(line)))
        if is_fence or fenced:
            text, start = text if is_fence else f"{text}\n{line}", start if text else number
            continue
        bullet, titled = BULLET.fullmatch(line), HEADING.fullmatch(line)
        blank, row = RULE.fullmatch(line), line.lstrip().startswith("|")
        if text and (bullet or titled or blank or row):
            yield start, heading, parents, text
            text = ""
        if titled:
            heading, above = titled[2] if len(titled[1]) > 1 or _section(titled[2]) else "", []
        elif not (text or bullet or blank) and re.fullmatch(r"(?:===+|---+)\s*", following):
            heading, above = line.strip() * ("-" in following), []
        elif bullet and not blank:
            above = [each for each in above if each[0] < len(bullet[1].expandtabs(4))]
            text, start, parents = bullet[2] or "", number, [each[1] for each in above]
            above.append((len(bullet[1].expandtabs(4)), text.split("<!--")[0]))
        elif not blank and not (row and "-" in following and RULE.fullmatch(following)):
            start, parents = (start, parents) if text else (number, [])
            text = f"{text}\n{line.strip().strip('|').removeprefix('>')}"
    if text:
        yield start, heading, parents, text


def _item(line: int, heading: str, parents: list[str], text: str) -> Item:
    item = Item(one_line(text), _section(heading), line=line)
    try:
        if sum("<!-- #" in each for each in text.split("\n")) > 1:  # only the last one's marks would be kept
            raise ValueError("several entries run together, for want of a bullet or a closing fence")
        if label := LABEL.fullmatch(item.text):
            item.text, item.number, item.day = (
                one_line(label[1] + label[5]),
                int(label[2]),
                date.fromisoformat(label[3]),
            )
            item.marks = [one_line(str(each)) for each in json.loads(label[4] or "[]")]
        elif "<!-- #" in item.text:
            raise ValueError("its comment is damaged")
        if item.section == NOTES and (dated := DATED.fullmatch(item.text)):
            item.day, item.text = date.fromisoformat(dated[1]), dated[2]
        else:
            item.text = ESCAPED.sub(r"\1", item.text)
    except ValueError as error:
        raise RefusedError(f"Line {line}: {error}. Mend it, or export again.") from error
    if item.text and not label:  # "Likes tea" says little without the "Ann" that it stood under
        context = [heading * (not item.section), *parents]
        item.text = ": ".join([*(each.strip(": ") for each in context if each.strip(": ")), item.text])
    return item


def _section(heading: str) -> str:
    return next((each for each in SECTIONS if each.lower() == heading.lower()), "")
