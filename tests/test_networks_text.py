import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from providers.social.moltbook import as_post
from providers.social.text import facets, graphemes, weighted_length

# Each with its weight at X and its number of graphemes.
PIECES = {
    "word": (4, 4),
    "e\u0301": (1, 1),
    "слово": (5, 5),
    "日本語": (6, 3),
    "\u1112\u1161\u11ab": (2, 1),
    "—": (1, 1),
    "…": (2, 1),
    "©": (1, 1),
    "👍🏽": (2, 1),
    "🇯🇵": (2, 1),
    "1️⃣": (2, 1),
    "👨‍👩‍👧‍👦": (2, 1),
    "🏳️‍🌈": (2, 1),
    "t.co": (23, 4),
    "(example.org).": (26, 14),
    "notes.txt": (9, 9),
    "me@example.org": (14, 14),
    "https://example.org/wiki/Tea_(drink)?a=1&b=2,": (24, 45),
}
# Each with the part that is a facet, its kind and its value.
MARKED = {
    "@Name.example.org,": ("@Name.example.org", "mention", "name.example.org"),
    "(https://example.org/a_(b)).": ("https://example.org/a_(b)", "link", "https://example.org/a_(b)"),
    "example.org/#top!": ("example.org/#top", "link", "https://example.org/#top"),
    "#お茶。": ("#お茶", "tag", "お茶"),
    "#2go": ("#2go", "tag", "2go"),
}
PLAIN = [
    "🦋",
    "日本語",
    "e\u0301",
    "#1",
    "#️⃣",
    "a#b",
    "notes.txt",
    "me@example.org",
    "@name",
    "https://",
    "#" + "a" * 65,
]


@given(st.lists(st.sampled_from(list(PIECES)), min_size=1))
def test_a_texts_length_is_that_of_its_words_and_spaces(words):
    text, spaces = " ".join(words), len(words) - 1
    assert weighted_length(text) == sum(PIECES[each][0] for each in words) + spaces
    assert graphemes(text) == sum(PIECES[each][1] for each in words) + spaces


@given(st.text())
def test_x_counts_composed_and_decomposed_text_alike(text):
    assert weighted_length(unicodedata.normalize("NFD", text)) == weighted_length(text)


@given(st.lists(st.sampled_from([*MARKED, *PLAIN])), st.sampled_from(" \n\u3000"))
def test_facets_cover_exactly_their_bytes(words, space):
    text = space.join(words)
    found = [(text.encode()[start:end].decode(), kind, value) for kind, value, start, end in facets(text)]
    assert found == [MARKED[each] for each in words if each in MARKED]


@given(st.lists(st.sampled_from([*"@#(). /é🦋a", "https://", "example.org"]) | st.text(max_size=2)).map("".join))
def test_facets_never_overlap_or_split_a_character(text):
    reached = 0
    for _, value, start, end in facets(text):
        assert value and reached <= start < end and text.encode()[start:end].decode() in text
        reached = end


@given(st.text(min_size=1).filter(str.strip), st.integers(1, 400))
def test_a_moltbook_post_always_has_a_title_that_fits(text, times):
    assert 0 < len(as_post(text * times)["title"].encode("utf-16-le")) // 2 <= 300


@pytest.mark.parametrize(
    ("text", "title"),
    [("Tea\n\nIs good.", "Tea"), ("Is 3.5 g enough? No.", "Is 3.5 g enough?"), ("a" * 200, "a" * 120 + "…")],
)
def test_a_moltbook_posts_title_is_its_opening(text, title):
    assert as_post(text) == {"submolt_name": "general", "title": title, "content": text}
