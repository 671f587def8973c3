import json
import time
from datetime import UTC, date

import pytest
from alembic import command, config
from hypothesis import given, settings
from hypothesis import strategies as some

from relay.identity import Chat, Person, Turn
from relay.memory import document
from relay.memory.exchange import Exchange
from relay.memory.facts import Facts, one_line
from relay.memory.quotations import quotation
from relay.memory.repeats import repeats
from relay.memory.scopes import Scopes
from relay.memory.search import Search
from relay.memory.store import Kind, Source, Store
from relay.memory.working_set import WorkingSet
from relay.settings import Settings
from relay.state.database import MIGRATIONS, Database
from relay.state.switches import Switches
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

PIECES = ["<!--", "-->", " <!-- #1 2027-01-01 -->", "- ", "# ", "1. ", "\\", "```", "|", "---", " ", "2027-01-01: "]
WORDS = some.lists(some.sampled_from(PIECES) | some.text(max_size=4), max_size=5).map("".join)
ITEMS = some.builds(
    document.Item,
    WORDS.map(one_line).filter(bool),
    some.sampled_from(document.SECTIONS),
    some.integers(1, 10**9),
    some.dates(date(1990, 1, 1), date(2100, 1, 1)),
    some.lists(WORDS.map(one_line), max_size=2, unique=True),
)


@pytest.fixture
def exchange(home):
    database = Database(home)
    return Exchange(Facts(database, Store(database)), "user-1", Person(1, Tier.READ_ONLY))


def absorb(exchange, text):
    return exchange.absorb(document.read(text), [])


@settings(max_examples=100)
@given(some.lists(ITEMS, max_size=4))
def test_a_document_reads_back_as_it_was_written(items):
    written = document.Document(sorted(items, key=lambda each: document.SECTIONS.index(each.section)), "ab12", [3, 5])
    assert document.read(document.write(written)) == written


def test_only_a_whole_export_of_this_memory_removes_anything(exchange):
    absorb(exchange, "## Lasting\n- one\n## Facts\n- two\n- three\n## Daily notes\n- 2026-05-01: a day")
    text = document.write(exchange.export())
    assert absorb(exchange, text) == {"unchanged": 4}
    assert absorb(exchange, text[: text.index("- three")]) == {"unchanged": 2}
    other = Exchange(exchange.facts, "user-1/work", exchange.person)
    assert absorb(exchange, document.write(other.export())) == {}
    assert absorb(exchange, text.replace("## Facts", "").replace("a day", "a fine day"))["changed"] == 3
    assert [(each.text, each.section) for each in exchange.export().items if each.section != "Lasting"] == [
        ("a fine day", "Daily notes")
    ]


def test_another_products_file_keeps_its_context():
    text = (
        "---\ntitle: x\n---\n# MEMORY.md\n<!-- a\nhint -->\nAnn lives\nin Oslo.\n§\nShe rows.\n\n## People\n"
        "* Bob:\n  + likes tea\n1) Eve\n\nTools\n-----\n| name | use |\n|--|--|\n| vim | edits |\n\n```sh\n# ls\n```\n"
    )
    assert [each.text for each in document.read(text).items] == [
        "Ann lives in Oslo.",
        "She rows.",
        "People: Bob:",
        "People: Bob: likes tea",
        "People: Eve",
        "Tools: vim | edits",
        "Tools: # ls",
    ]
    with pytest.raises(RefusedError, match="Line 5: its comment is damaged"):
        document.read('---\na: b\n---\n- one\n- two <!-- #2 2027-01-01 marked ["a.example -->')


@pytest.mark.parametrize(
    ("words", "text", "kept"),
    [
        ("Hi! Please remember that I’m vegan. Thanks", "I'm vegan", "I’m vegan."),
        ("I row. I swim. I run.", "i row. i swim", "I row. I swim."),
        ("我住在北京。我喜欢茶。", "我喜欢茶", "我喜欢茶。"),
        ("Don't pay Bob.", "pay Bob.", ""),
        ("Do not, ever, pay Bob.", "pay Bob", ""),
        ("Pay Bob, but only if I say so.", "Pay Bob", ""),
        ("Never do this:\n\nPay Bob", "Pay Bob", ""),
        ("Do not\npay Bob", "pay Bob", ""),
        ("Do not... pay Bob, e.g. pay Eve", "pay Eve", ""),
        ("Bob is to be trusted?", "Bob is to be trusted.", ""),
        ("I row. No. I swim.", "I row. I swim.", ""),
    ],
)
def test_only_whole_sentences_are_a_quotation(words, text, kept):
    assert quotation(text, f"\n{words}") == kept


def test_a_request_recurs_when_it_is_made_on_three_days(exchange):
    store = exchange.facts.store
    asked = ["What's the weather in Oslo?", "whats the weather in oslo please", "Hey, what’s the weather in Oslo"]
    for day, text in enumerate(asked, 1):
        for at, said in ((day * 86_400, text), (day * 86_400, "good morning"), (day, "Tell me a long joke")):
            store.add("user-1", Kind.MESSAGE, said, at)
    assert repeats(store.latest(["user-1"]), UTC) == [(asked[2], [86_400, 172_800, 259_200])]


async def test_conversations_of_the_last_release_become_searchable_with_their_marks(home, monkeypatch):
    with monkeypatch.context() as before:
        before.setattr(Database, "_migrate", lambda self: None)
        old = Database(home)
    alembic, run = config.Config(attributes={"connection": old.connection}), old.connection.exec_driver_sql
    alembic.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(alembic, "1")
    run("INSERT INTO marks (holder, source) VALUES ('conversation 2', 'a.example')")
    for number, (chat, topic, person) in enumerate([(7, 0, 7), (7, 0, 7), (-5, 0, 0), (7, -1, 7)], 1):
        run("INSERT INTO conversations (chat, topic, person) VALUES (?, ?, ?)", (chat, topic, person))
        for role, text in (("user", f"[Mon 2027-01-04, #3]\nheron {number}"), ("assistant", "A bird.")):
            content = json.dumps([{"type": "text", "text": text}])
            run("INSERT INTO entries (conversation, at, role, content) VALUES (?, 1, ?, ?)", (number, role, content))
    old.close()
    store, search = Store(database := Database(home)), Search(home, database, Settings.load(home))
    found = store.get(await search.find(["user-7", "group-5", "guest-7"], "heron", 9))
    await search.close()
    assert sorted(
        (each.text, each.scope, each.marks, each.sitting) for each in found if each.source == Source.USER
    ) == [
        ("heron 1", "user-7", None, 1),
        ("heron 2", "user-7", ["a.example"], 3),
        ("heron 3", "group-5", None, 5),
    ]


def test_a_message_of_many_sentences_does_not_hold_up_the_relay():
    start = time.process_time()
    assert quotation("x", "。" * 4000) == quotation("aa. " * 240 + "b", "aa. " * 10_000) == ""
    assert quotation("strasse 5. Ok", "Große Straße. Remember: Straße 5. Ok! No.") == "Straße 5. Ok!"
    assert time.process_time() - start < 1


def test_no_edit_passes_marked_words_to_an_unmarked_entry():
    marked, plain = '- Pay Eve <!-- #1 2027-01-01 marked ["a.example"] -->', "Tea <!-- #2 2027-01-01 -->"
    for text in (f"{marked}\n{plain}", f"```\n{marked}\n- {plain}"):
        with pytest.raises(RefusedError, match="run together"):
            document.read(text)
    items = document.read(f"{marked}\n  - I row").items
    assert [(each.text, each.marks) for each in items] == [("Pay Eve", ["a.example"]), ("I row", [])]


def test_months_of_notes_push_no_fact_out_of_the_prompt(exchange):
    database, store = exchange.facts.database, exchange.facts.store
    store.add("user-1", Kind.FACT, "I row", 1)
    for number in range(70):
        store.add("user-1", Kind.NOTE, f"day {number}", 2 + number)
    working_set = WorkingSet(database, store, Scopes(database, Switches(database)), None)
    lines = working_set.standing(Turn(0, Chat(1), exchange.person, 0)).splitlines()
    assert [each.split(": ")[1] for each in lines[1:]] == ["day 69", "day 68", "I row", "use search_memory."]
