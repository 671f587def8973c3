"""python -m benchmarks.memory_scale [TURNS]: times search among one user's 100,000 archived turns.

The text is drawn from 30,000 words by Zipf's law. The model embeds the first 1,000 turns and every query. The other
vectors are blends of three of those, since to embed them all takes minutes; a search's time does not depend on them.
"""

import asyncio
import itertools
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from relay.memory.search import Search
from relay.memory.search.meanings import STORE
from relay.memory.search.words import FILLER
from relay.memory.store import Kind, Store
from relay.settings import Settings
from relay.state.database import Database
from sidecar.home import Home

SCOPE, EMBEDDED, QUERIES, LIMIT = "user", 1000, 100, 12
chance = random.Random(0)
SYLLABLES = [first + second for first in "bdfgklmnprtvz" for second in "aiou"]
MADE_UP = ["".join(each) for each in chance.sample(list(itertools.product(SYLLABLES, repeat=3)), 30_000)]
WORDS = sorted(FILLER) + MADE_UP
ZIPF = list(itertools.accumulate(1 / rank for rank in range(3, len(WORDS) + 3)))


def sentence(length):
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=length))


def archive(database, count, at):
    """In sittings of 20 turns on average. Returns the texts by id."""
    store, texts, sitting = Store(database), {}, None
    with database.transaction():
        for number in range(count):
            if chance.random() < 1 / 20:
                sitting, at = None, at + 5 * 3600
            text = sentence(chance.randint(5, 55))
            entry = store.add(SCOPE, Kind.MESSAGE, text, at, ("Ada", "assistant")[number % 2], sitting=sitting)
            texts[entry], sitting = text, sitting or entry
    return texts


def blend(database):
    run, random = database.connection.exec_driver_sql, np.random.default_rng(0)
    real = run("SELECT vector FROM memory_vectors WHERE vector IS NOT NULL").scalars()
    real = np.array([np.frombuffer(each, np.int8) for each in real], np.float32)
    with database.transaction():
        for entry in run("SELECT id FROM memory_vectors WHERE vector IS NULL").scalars().all():
            run(STORE, (real[random.integers(len(real), size=3)].mean(axis=0).astype(np.int8).tobytes(), entry))


def questions(texts):
    """By kind, each with the turn that it should find, if there is one."""
    quoted = [each for each in chance.sample(list(texts), 4 * QUERIES) if len(texts[each].split()) >= 20][:QUERIES]
    return {
        "ten words of one turn": [(" ".join(chance.sample(texts[each].split(), 10)), each) for each in quoted],
        "the commonest words": [(" ".join(chance.sample(WORDS[: len(FILLER) + 50], 12)), None) for _ in quoted],
        "only filler words": [(" ".join(chance.sample(WORDS[: len(FILLER)], 8)), None) for _ in quoted],
        "a name and a date": [(f"Did Ada {sentence(6)} on 3 May 2025?", None) for _ in quoted],
        "a paste of 500 words": [(sentence(500), None) for _ in quoted],
    }


async def measure(database, search, asked, hurried):
    """A new turn comes before each search, which must index it first."""
    times, found, late = [], [], []
    for query, wanted in asked:
        archive(database, 1, time.time())
        await asyncio.sleep(0.02)
        start = time.perf_counter()
        entries = await search.find([SCOPE], query, LIMIT, hurried=hurried)
        times.append(1000 * (time.perf_counter() - start))
        late.append(bool(search._meanings._asking))
        found += [wanted in entries] if wanted else []
    share = f", found {statistics.mean(found):.0%}" if found else ""
    share += f", {statistics.mean(late):.0%} by keywords alone" if hurried else ""
    return f"{statistics.median(times):.1f} / {statistics.quantiles(times, n=20)[-1]:.1f}{share}"


async def main(turns=100_000):
    with tempfile.TemporaryDirectory() as folder:
        database = Database(home := Home(Path(folder)))
        search, keywords = Search(home, database, Settings()), Search(home, database, Settings(embedding_model="off"))
        texts, start = archive(database, EMBEDDED, 1.68e9), time.perf_counter()
        await search.catch_up()
        if search.problem:
            sys.exit(search.problem)
        print(f"{EMBEDDED} turns embedded in {time.perf_counter() - start:.1f} s, with the model's download")
        texts, start = texts | archive(database, int(turns) - EMBEDDED, 1.681e9), time.perf_counter()
        await keywords.catch_up()
        print(f"{len(texts) - EMBEDDED} more indexed in {time.perf_counter() - start:.1f} s")
        blend(database)
        await search.close()
        for label, hurried in (("hurried, with the model stopped", True), ("not hurried, until it has started", False)):
            start = time.perf_counter()
            await search.find([SCOPE], sentence(10), LIMIT, hurried=hurried)
            print(f"first search, {label}: {1000 * (time.perf_counter() - start):.0f} ms")
        print(f"{'ms, median / p95':24}{'search':26}hurried")
        for kind, asked in questions(texts).items():
            print(f"{kind:24}{await measure(database, search, asked, False):26}", end="")
            print(await measure(database, search, asked, True))
        memory = sum(each.memory_info().rss for each in psutil.Process().children())
        print(f"embedding process {memory / 2**20:.0f} MiB, database {database.path.stat().st_size / 2**20:.0f} MiB")
        await search.close()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
