import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.outbox.markdown import render
from relay.outbox.parts import split
from relay.outbox.quoting import block, inline, visible

from .rig.telegram import utf16_length

MARKUP = [
    "*",
    "**",
    "_",
    "__",
    "`",
    "```",
    "~~",
    "[",
    "](",
    ")",
    "<",
    ">",
    "|",
    "|-|",
    "# ",
    "- ",
    "> ",
    "\\",
    "!",
    "&",
]
PIECES = st.sampled_from([*MARKUP, " ", "    ", "\n", "\n\n", "\r\n", "🙂", "é", "http://a.b/", ": ", "WORD", "WORD"])


def styled(markdown):
    text = render(markdown)
    return text.text, [(text.text[each.start : each.end], each.entity["type"]) for each in text.styles]


@pytest.mark.parametrize(
    "text",
    [
        "2 * 3 * 4, 2*3*4 and 2**3**4",
        "List<T> <div> &amp; <ann@example.org> <https://example.org>",
        "snake_case_name, __init__.py, ~/a and ~/b",
        r"C:\Users\.config \\server\share \(x\)",
        "**open bold, [half](link, `tick and ```\nfence",
        "[unused]: https://example.org\ntext",
        "2024. A year\n7. Seven",
    ],
)
def test_markup_in_doubt_stays_as_written(text):
    assert render(text).text == text


@pytest.mark.parametrize(
    ("markdown", "text", "styles"),
    [
        ("**Ann <ann@example.org>**", "Ann <ann@example.org>", [("Ann <ann@example.org>", "bold")]),
        ("[Py](https://w.org/Py_(x))", "Py (https://w.org/Py_(x))", [("https://w.org/Py_(x)", "text_link")]),
        (
            "# Title\ntext *it*\n- a\n  - `b`",
            "Title\n\ntext it\n\n• a\n  • b",
            [("Title", "bold"), ("it", "italic"), ("b", "code")],
        ),
        ("See:\n```py\nx = 1\n```\nDone", "See:\n\nx = 1\n\nDone", [("x = 1", "pre")]),
        ("a\n\n**b** c\n\n> q", "a\n\nb c\n\nq", [("b", "bold"), ("q", "blockquote")]),
        ("|a|bb|\n|-|-|\n|**ccc**|d|", "a   | bb\n----+---\nccc | d", [("a   | bb\n----+---\nccc | d", "pre")]),
    ],
)
def test_plain_markup_becomes_styles(markdown, text, styles):
    assert styled(markdown) == (text, styles)


@given(st.lists(PIECES, max_size=40), st.sampled_from([1, 1, 300]))
def test_every_word_arrives_in_order_in_messages_that_telegram_accepts(pieces, times):
    numbers = iter(range(10**6))
    markdown = re.sub("WORD", lambda _: f" w{next(numbers)}x ", "".join(pieces) * times)
    parts = split(render(markdown))
    shown = "\n".join(part["text"] + " ".join(each.get("language", "") for each in part["entities"]) for part in parts)
    assert set(re.findall(r"w\d+x", shown)) == set(re.findall(r"w\d+x", markdown))
    in_text = re.findall(r"w(\d+)x", "\n".join(part["text"] for part in parts))
    assert in_text == sorted(in_text, key=int) or "]: " in markdown
    for part in parts:
        assert part["text"].strip() and (length := utf16_length(part["text"])) <= 4096 and len(part["entities"]) <= 100
        assert all(0 <= each["offset"] < each["offset"] + each["length"] <= length for each in part["entities"])


@given(st.lists(PIECES | st.characters(exclude_categories=["Cs"]), min_size=1, max_size=20).map("".join))
def test_quoted_text_stays_text(text):
    assert styled(f"Before\n{block(text)}\nafter")[1] == [(visible(text), "pre")]
    assert [kind for _, kind in styled(f"Before {inline(text)} after")[1]] == ["code"]
