"""A stranger's mail as text: in any charset, and however badly it is formed."""

import base64
import contextlib
import email
import email.policy
import re
import signal
from collections.abc import Iterator
from email.headerregistry import HeaderRegistry, UnstructuredHeader
from email.message import Message
from email.utils import getaddresses
from html.parser import HTMLParser
from typing import Any

from sidecar.errors import RefusedError


class PlainHeader(UnstructuredHeader):
    """For every header, since the parsers for addresses and ids raise on some that are in use."""

    @classmethod
    def parse(cls, value: str, kwds: dict[str, Any]) -> None:
        super().parse(value, kwds)
        # UTF-7 can spell a lone surrogate. Python raises on any but those that stand for raw bytes.
        kwds["decoded"] = re.sub(r"[\ud800-\udc7f\udd00-\udfff]", "?", kwds["decoded"])


REGISTRY = HeaderRegistry(default_class=PlainHeader, use_default_map=False)
POLICY = email.policy.default.clone(header_factory=REGISTRY, refold_source="none")
# What mail programs mean by these labels.
CHARSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}
CHARSETS |= {"ks_c_5601-1987": "cp949", "euc-kr": "cp949", "windows-874": "cp874", "iso-8859-8-i": "iso-8859-8"}
HIDDEN, BLOCKS = ("script", "style", "title"), re.compile("p|div|br|tr|li|table|blockquote|h[1-6]")
PEOPLE = ("from", "reply-to", "to", "cc", "bcc")
HEADERS, CPU_SECONDS = (*PEOPLE, "subject", "date", "message-id", "references", "in-reply-to"), 5.0


class Mail:
    def __init__(self, raw: str) -> None:
        with _bounded():
            message = email.message_from_bytes(base64.urlsafe_b64decode(f"{raw}=="), policy=POLICY)
            parts = list(_parts(message))
            self.text = "\n\n".join(filter(None, map(_text, filter(_is_text, parts))))
            self.files = [(_name(each), _content(each)) for each in parts if not _is_text(each)]
            self.headers = {name: _header(message, name) for name in HEADERS}
            self.addresses = {name: _addresses(message, name) for name in PEOPLE}


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self._pieces, self._hidden, self._link = list[str](), False, ""
        with contextlib.suppress(AssertionError):  # how it gives up on a broken declaration
            self.feed(html.replace("<![", "<!"))
            self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._hidden = tag in HIDDEN
        self._link = dict(attrs).get("href") or "" if tag == "a" else self._link
        self._pieces.append("\n" if BLOCKS.fullmatch(tag) else " " * (tag in ("td", "th")))

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        linked = tag == "a" and self._link.startswith("http")
        self._pieces.append(f" <{self._link}>" if linked else "\n" * bool(BLOCKS.fullmatch(tag)))

    def handle_data(self, data: str) -> None:
        self._pieces.append("" if self._hidden else re.sub(r"\s+", " ", data))

    def text(self) -> str:
        return "\n".join(filter(None, map(str.strip, "".join(self._pieces).splitlines())))


@contextlib.contextmanager
def _bounded() -> Iterator[None]:
    """Python's parsers take quadratic time or overflow the stack on some input, and one process serves every user."""

    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    try:
        yield
    except (TimeoutError, RecursionError, UnicodeError) as error:
        raise RefusedError("That mail is too tangled to read here. The user can open it in Gmail.") from error
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _header(message: Message, name: str) -> str:
    return _whole(" ".join(", ".join(map(str, message.get_all(name, []))).split()))


def _addresses(message: Message, name: str) -> list[str]:
    """From the header before it is decoded, so that no display name can pass for an address."""
    values = [value for key, value in message.raw_items() if key.lower() == name]
    return [_whole(address) for _, address in getaddresses(values) if address]


def _parts(part: Message) -> Iterator[Message]:
    if not (part.is_multipart() and part.get_content_maintype() == "multipart"):
        yield part
        return
    found = [leaf for each in part.get_payload() if isinstance(each, Message) for leaf in _parts(each)]
    has_plain = any(_is_text(each) and each.get_content_subtype() == "plain" and _text(each) for each in found)
    twice = has_plain and part.get_content_subtype() == "alternative"
    yield from (each for each in found if not (twice and _is_text(each) and each.get_content_subtype() == "html"))


def _is_text(part: Message) -> bool:
    attached = part.get_filename() or part.get_content_disposition() == "attachment"
    return part.get_content_type() in ("text/plain", "text/html") and not attached


def _text(part: Message) -> str:
    text = _decoded(_content(part), part.get_content_charset() or "us-ascii")
    return _whole(Page(text).text() if part.get_content_subtype() == "html" else text.replace("\r\n", "\n").strip())


def _decoded(content: bytes, label: str) -> str:
    """A label that is missing, unknown or plainly wrong mostly stands for UTF-8, and else for Windows-1252."""
    for charset, errors in (
        (CHARSETS.get(label, label), "strict" if "ascii" in label else "replace"),
        ("utf-8", "strict"),
    ):
        with contextlib.suppress(LookupError, ValueError):
            return content.decode(charset, errors)
    return content.decode("cp1252", "replace")


def _content(part: Message) -> bytes:
    if part.is_multipart():  # a mail within the mail
        return b"".join(each.as_bytes() for each in part.get_payload() if isinstance(each, Message))
    return content if isinstance(content := part.get_payload(decode=True), bytes) else b""


def _name(part: Message) -> str:
    ending = {"rfc822": "eml", "calendar": "ics"}.get(part.get_content_subtype(), part.get_content_subtype())
    return _whole(" ".join((part.get_filename() or f"attachment.{ending}").split()))


def _whole(text: str) -> str:
    """Without lone surrogates, which JSON cannot carry."""
    return text.encode(errors="replace").decode()
