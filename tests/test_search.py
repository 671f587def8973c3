"""`Search` on a real database. Meanings come through a real vault from a stand-in service."""

import asyncio
import contextlib
import itertools
import sqlite3
import subprocess
import sys
import time
from datetime import UTC, datetime

import psutil
import pytest
from aiohttp import web
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from relay.gate.services import Services
from relay.gate.way_out import WayOut, connect
from relay.memory.search import Search, process
from relay.memory.store import Kind, Store, memories
from relay.redaction.redactor import Redactor
from relay.settings import Settings
from relay.state.audit import Audit
from relay.state.database import Database
from sidecar import rpc
from sidecar.home import Home

from .rig.world import eventually, open_world, serving

KEY = "embedding-service-key-0123456789"
TOPICS = [{"dog", "puppy"}, {"car", "vehicle"}, {"soup", "dinner"}]
one_database = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)


class Embeddings:
    """Each topic is a dimension. The model `backwards` has them in the other order."""

    def __init__(self):
        self.texts, self.next_replies, self.app = [], [], web.Application()
        self.app.router.add_post("/v1/embeddings", self._embed)

    async def _embed(self, request):
        order = await request.json()
        if request.headers["Authorization"] != f"Bearer {KEY}" or not all(order["input"]):
            raise web.HTTPBadRequest
        self.texts += order["input"]
        topics = TOPICS[:: -1 if order["model"] == "backwards" else 1]
        made = [[len(topic & set(text.split())) / 2 for topic in topics] for text in order["input"]]
        data = [{"index": index, "embedding": each} for index, each in enumerate(made)]
        return self.next_replies.pop(0) if self.next_replies else web.json_response({"data": data[::-1]})


class Rig:
    def __init__(self, home):
        self.home, self.database, self.opened = home, Database(home), []
        self.store, self.search = Store(self.database), self.open(embedding_model="off")

    def open(self, way_out=None, **chosen):
        self.opened.append(Search(self.home, self.database, Settings(**chosen), way_out))
        return self.opened[-1]

    def add(self, text, scope="ada", **more):
        return self.store.add(scope, Kind.MESSAGE, text, **more)

    def talk(self, *texts, **more):
        first = self.add(texts[0], **more)
        return [first, *(self.add(text, sitting=first, **more) for text in texts[1:])]

    def change(self, entry, **values):
        self.database.run(memories.update().where(memories.c.id == entry).values(values))

    def erase(self, entry):
        self.database.run(memories.delete().where(memories.c.id == entry))

    async def find(self, query, limit=10, **options):
        return await self.search.find(["ada"], query, limit, **options)


def workers():
    found = []
    for each in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            found += [each] * ("relay.memory.embedder" in each.cmdline())
    return found


@pytest.fixture
async def rig(home):
    yield (rig := Rig(home))
    for search in rig.opened:
        await search.close()


@pytest.fixture(scope="module")
async def provider():
    provider = Embeddings()
    async with open_world() as world, contextlib.AsyncExitStack() as stack:
        provider.url = await stack.enter_async_context(serving(provider.app))
        await world.cli("vault", "add", provider.url, stdin=KEY)
        vault = await asyncio.create_subprocess_exec(sys.executable, "-m", "vault", env=world.env)
        stack.push_async_callback(vault.wait)
        stack.callback(vault.kill)
        await eventually((home := Home(world.home)).socket("vault", "proxy").exists)
        audit = Audit(stack.enter_context(contextlib.closing(Database(home))), Redactor([]))
        session, catalogue = await stack.enter_async_context(connect(home)), home.socket("vault", "catalogue")
        provider.way_out = WayOut(session, Services(rpc.Client(catalogue)), None, None, None, None, audit)
        yield provider


@pytest.fixture
def use(rig, provider):
    def use(model="forwards"):
        rig.search = rig.open(provider.way_out, embedding_model=model, embedding_url=f"{provider.url}/v1")

    provider.texts.clear()
    use()
    return use


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("She was running two marathons", "run marathon"),
        ("We baked cookies", "baking"),
        ("Un café à Zürich", "CAFE"),
        ("Die Straße", "strasse"),
        ("İstanbul'da", "istanbul"),
        ("ｆｕｌｌｗｉｄｔｈ", "fullwidth"),
        ("我喜欢吃北京烤鸭", "烤鸭在哪里"),
        ("我的猫叫小白", "猫"),
        ("明日は東京でラーメンを食べる", "ﾗｰﾒﾝ"),
        ("我买了iPhone手机", "iphone"),
        ("서울에서 살아요", "서울"),
        ("ฉันชอบกินข้าวผัดมาก", "ข้าวผัด"),
        ("قرأت الكِتَاب أمس", "كتاب"),
        ("Я живу в Москве", "МОСКВА"),
        ("मुझे किताब पसंद है", "किताब"),
        ("To be or not to be", "to be"),
    ],
)
async def test_words_are_found_in_any_script_and_form(rig, text, query):
    wanted = rig.add(text)
    for other in ("Nothing here", "今天天气很好", "Просто текст", "สวัสดี", "कितना"):
        rig.add(other)
    assert (await rig.find(query))[0] == wanted


async def test_words_count_together_when_they_are_in_neighbouring_messages(rig):
    together = rig.talk("Which hotel?", "The one in Lisbon", *["Fine"] * 5)
    rig.talk("Which hotel?", *["Fine"] * 5, "The one in Lisbon")
    assert (await rig.find("hotel Lisbon"))[0] in together[:2]


async def test_one_talk_does_not_fill_the_answer(rig):
    other = rig.add("tennis")
    rig.talk(*["tennis"] * 20)
    assert other in await rig.find("tennis", 2)
    assert len(await rig.find("tennis", 15)) == 15


@pytest.mark.parametrize("date", ["on 3 May 2024", "May 3rd", "2024-05-03", "3.5.2024", "in May", "2024年5月3日"])
async def test_a_date_in_the_query_prefers_that_time(rig, date):
    ids = [rig.add("dentist", at=datetime(2024, month, 3, tzinfo=UTC).timestamp()) for month in (2, 5, 9)]
    assert (await rig.find(f"dentist {date}"))[0] == ids[1]


async def test_yesterday_needs_no_other_word(rig):
    ids = [rig.add("dentist", at=time.time() - days * 86400) for days in (9, 1, 0)]
    assert await rig.find("What did we do yesterday?") == [ids[1]]


async def test_a_named_speaker_comes_before_a_mention(rig):
    own = rig.add("I like jazz", speaker="Bea Long")
    rig.add("Bea, I like jazz", speaker="Cy")
    assert (await rig.find("Does Bea like jazz?"))[0] == own


async def test_exactly_the_visible_entries_are_found(rig):
    rounds = itertools.count()
    row = st.tuples(st.sampled_from("abc"), st.booleans(), st.sampled_from(["", "remove", "restore", "clear", "erase"]))

    @one_database
    @given(st.lists(row, max_size=12), st.sets(st.sampled_from("abc")), st.booleans())
    def check(rows, asked, marked):
        prefix, expected, find = next(rounds), set(), lambda *more: asyncio.run(rig.search.find(*more))
        ids = [rig.add("tea", f"{prefix}{scope}", marks=["web"] if mark else None) for scope, mark, _ in rows]
        find([f"{prefix}a", f"{prefix}b"], "tea", 1)  # so that some change before they are indexed, and some after
        for entry, (scope, mark, fate) in zip(ids, rows, strict=True):
            if fate in ("remove", "restore"):
                rig.change(entry, removed_at=1)
            if fate in ("restore", "clear"):
                rig.change(entry, **{"removed_at" if fate == "restore" else "marks": None})
            if fate == "erase":
                rig.erase(entry)
            if scope in asked and fate not in ("remove", "erase") and (marked or not mark or fate == "clear"):
                expected.add(entry)
        found = find([f"{prefix}{scope}" for scope in asked], "tea", len(expected) or 1, marked)
        assert sorted(found) == sorted(expected)

    await asyncio.to_thread(check)


async def test_any_query_is_just_text(rig):
    wanted = rig.add("needle")
    syntax = ['"', "*", " NEAR(", " OR ", "tokens:", "^", "\0", "\ud800", " 31 February ", "0000-99", "9999-12-31", "{"]

    @one_database
    @given(st.lists(st.sampled_from(syntax) | st.text(max_size=3), max_size=5).map("".join))
    def check(noise):
        assert wanted in asyncio.run(rig.find(f"{noise} needle"))

    await asyncio.to_thread(check)
    assert await rig.find("needle " + "x y " * 10**6) == [wanted]
    assert await rig.find(" ") == await rig.find("?!") == await rig.find("needle", 0) == []


async def test_entries_that_cannot_be_seen_crowd_nothing_out(rig):
    wanted = rig.add("tea")
    with rig.database.transaction():
        for _ in range(500):
            rig.add("tea", "bea"), rig.add("tea", marks=["web"]), rig.add("tea", removed_at=1)
    assert await rig.find("tea", 1, marked=False) == [wanted]


async def test_a_row_from_another_connection_is_found_at_once(rig):
    with contextlib.closing(sqlite3.connect(rig.database.path)) as other, other:
        other.execute("INSERT INTO memories (scope, kind, text, at, speaker) VALUES ('ada', 'fact', 'tea', 1, '')")
    assert await rig.find("tea", hurried=True) == [1]


async def test_erasure_leaves_no_token_and_no_vector(rig, use):
    kept, erased = rig.add("soup"), rig.add("puppy zanzibar")
    await rig.search.catch_up()
    run = rig.database.connection.exec_driver_sql
    token = run("SELECT tokens FROM memory_words ORDER BY rowid DESC").scalar().split()[1]

    def stored():
        run("PRAGMA wal_checkpoint(TRUNCATE)")
        return b"".join(run("SELECT block FROM memory_words_data").scalars()), rig.database.path.read_bytes()

    assert token[3:].encode() in stored()[0] and await rig.find("dog") == [erased]
    rig.erase(erased)
    assert await rig.find("dog zanzibar") == [] and b"zanzibar" not in stored()[1]
    await rig.search.catch_up()
    assert token[3:].encode() not in stored()[1]
    assert run("SELECT id FROM memory_vectors").scalars().all() == [kept]


async def test_meaning_is_found_once_embedded_and_only_where_it_may_be(rig, use, provider):
    dog, marked, removed = rig.add("puppy"), rig.add("my puppy", marks=["web"]), rig.add("old puppy", removed_at=1)
    rig.add("vehicle"), rig.add(""), rig.add("their puppy", "bea")
    assert await rig.find("dog") == [] and not workers()
    await rig.search.catch_up()
    assert "old puppy" not in provider.texts
    assert set(await rig.find("dog")) == {dog, marked}
    assert await rig.find("dog", marked=False) == [dog]
    rig.change(removed, removed_at=None), rig.change(dog, removed_at=1), rig.change(marked, marks=None)
    await rig.search.catch_up()
    assert set(await rig.find("dog", marked=False)) == {marked, removed}


async def test_the_nearest_of_thousands_is_found(rig, use):
    with rig.database.transaction():
        ids = [rig.add("puppy" if number == 700 else "vehicle") for number in range(1500)]
    await rig.search.catch_up()
    assert await rig.find("dog") == [ids[700]]


async def test_another_model_embeds_everything_again_and_never_meets_the_old_vectors(rig, use):
    dog, _ = rig.add("puppy"), rig.add("soup")
    await rig.search.catch_up()
    use("backwards")
    assert await rig.find("dog") == []
    await rig.search.catch_up()
    assert await rig.find("dog") == [dog]


async def test_a_hurried_search_sends_nothing_to_a_service(rig, use, provider):
    dog = rig.add("puppy")
    await rig.search.catch_up()
    assert await rig.find("puppy dog", hurried=True) == [dog]
    await asyncio.sleep(0.1)
    assert "puppy" in provider.texts and "puppy dog" not in provider.texts


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (500, "{}", "HTTP 500"),
        (200, "<html>", "RELAY_EMBEDDING_URL"),
        (200, '{"data": []}', "no embeddings"),
        (200, '{"data": [{"embedding": [NaN]}]}', "no embeddings"),
        (200, '{"data": [{"embedding": "AAAA"}]}', "no embeddings"),
    ],
)
async def test_a_failing_service_is_named_and_left_in_peace(rig, use, provider, status, body, cause):
    dog = rig.add("puppy")
    provider.next_replies.append(web.Response(status=status, text=body))
    for _ in range(2):
        await rig.search.catch_up()
    assert cause in rig.search.problem and len(provider.texts) == 1
    assert await rig.find("puppy") == [dog]


async def test_a_model_that_cannot_be_loaded_is_named_and_costs_no_vectors(rig, use, tmp_path):
    dog = rig.add("puppy")
    await rig.search.catch_up()
    await (broken := rig.open(embedding_model=str(tmp_path / "missing"))).catch_up()
    assert "missing cannot be loaded" in broken.problem and "RELAY_EMBEDDING_MODEL" in broken.problem
    assert await broken.find(["ada"], "puppy", 1) == await rig.find("dog") == [dog]


async def test_the_process_ends_when_idle_and_comes_back_even_after_a_crash(rig, use, monkeypatch):
    monkeypatch.setattr(process, "IDLE_SECONDS", 0.5)
    dog = rig.add("puppy")
    await rig.search.catch_up()
    [worker] = workers()
    worker.kill()
    await asyncio.sleep(0.2)
    assert await rig.find("dog") == [dog] and workers()
    await eventually(lambda: not workers())
    assert await rig.find("dog") == [dog]


def test_the_relay_imports_no_model():
    check = "import sys, relay.memory.search; sys.exit(len({'numpy', 'onnxruntime', 'tokenizers'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_an_embedding_url_must_be_one():
    with pytest.raises(ValidationError, match="base URL"):
        Settings(embedding_url="not a url")
