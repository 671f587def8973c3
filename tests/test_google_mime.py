import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from providers.google import mime
from providers.google.mime import Mail
from sidecar.errors import RefusedError


def read(raw):
    return Mail(base64.urlsafe_b64encode(raw).decode().rstrip("="))


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("koi8-r", "koi8-r", "Привет"),
        ("ISO-2022-JP", "iso2022_jp", "こんにちは"),
        ("gb2312", "gbk", "朱镕"),
        ("ks_c_5601-1987", "cp949", "똠방"),
        ("iso-8859-1", "cp1252", "5 €"),
        ("us-ascii", "utf-8", "Grüße"),
        ("x-unknown", "cp1252", "Grüße"),
        ("zlib", "utf-8", "Grüße"),
    ],
)
def test_text_is_read_in_the_charset_that_was_meant(label, codec, text):
    assert read(f"Content-Type: text/plain; charset={label}\n\n".encode() + text.encode(codec)).text == text


def test_html_becomes_text_unless_there_is_a_plain_alternative():
    html = b"Content-Type: text/html\n\n<style>p{}</style><![if x]><p>A &amp;\n B</p><a href='https://x.org/'>go</a>"
    both = b"Content-Type: multipart/alternative; boundary=b\n\n--b\n\n%s\n--b\n%s\n--b--"
    assert read(html).text == read(both % (b" ", html)).text == "A & B\ngo <https://x.org/>"
    assert read(both % (b"plain", html)).text == "plain"


def test_half_a_character_in_a_header_spoils_only_itself():
    assert read(b"Subject: a =?utf-7?q?+2AA-?= b\n\n").headers["subject"] == "a ? b"


def test_a_display_name_cannot_pass_for_a_recipient_and_no_second_header_is_missed():
    mail = read("To: =?utf-8?q?boss=40x.org=2C?= <thief@y.org>\nTO: b@x.org\nSubject: =?koi8-r?b?5ME=?= ü\n\n".encode())
    assert mail.addresses["to"] == ["thief@y.org", "b@x.org"] and mail.headers["subject"] == "Да ü"


@pytest.mark.parametrize(
    "raw",
    [
        b"Content-Type: text/plain; charset=punycode\n\n" + b"9" * 2_000_000,
        b"Subject: " + b"a " * 2_000_000,
        b"Content-Type: message/rfc822\n\n" * 5000,
    ],
    ids=["charset", "header", "nesting"],
)
def test_a_mail_built_to_stall_the_parser_is_given_up(raw, monkeypatch):
    monkeypatch.setattr(mime, "CPU_SECONDS", 0.3)
    with pytest.raises(RefusedError, match="too tangled"):
        read(raw)


PIECES = [b"\n", b"\n\n", b"\n--b\n", b"From: ", b"\xff", b"=?utf-7?q?+2AA-?=", b"<![x", b'"', b"(", b"<", b";", b"*"]
PIECES += [b"Content-Type: %s" % each for each in (b"multipart/mixed; boundary=b", b"text/html", b"message/rfc822")]
PIECES += [b"; charset=utf-7", b"+2AA-", b"; name*=x''%ff", b"Content-Transfer-Encoding: base64"]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=30))
def test_no_mail_is_too_broken_to_read(pieces):
    mail = read(b"".join(pieces))
    found = [mail.text, mail.headers["from"], mail.addresses["from"], [name for name, _ in mail.files]]
    assert json.dumps(found, ensure_ascii=False).encode()
