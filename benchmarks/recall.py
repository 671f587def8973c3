"""python -m benchmarks.recall LOCOMO.json: how often a search finds the session that holds a question's evidence.

"Top k" means that one of the first k messages that `Search.find` returns is in an evidence turn's session. For plain
BM25, whose documents are whole sessions, it means one of the first k sessions.
"""

import asyncio
import json
import math
import re
import sys
import tempfile
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

from relay.memory.search import Search
from relay.memory.store import Kind, Store, memories
from relay.settings import Settings
from relay.state.database import Database
from sidecar.home import Home

CATEGORIES, RANKS = (1, 2, 3, 4), (1, 5)


def sessions_of(sample):
    talk = sample["conversation"]
    return {int(name[8:]): turns for name, turns in talk.items() if re.fullmatch(r"session_\d+", name) and turns}


def questions_of(sample):
    """Those without a readable evidence label cannot be scored."""
    for each in sample["qa"]:
        evidence = {int(number) for number in re.findall(r"D:?(\d+):\d+", " ".join(each.get("evidence", [])))}
        if each["category"] in CATEGORIES and evidence:
            yield each["question"], evidence, each["category"]


def text_of(turn):
    """A shared photo is there as its caption."""
    return f"{turn['text']} {turn.get('blip_caption', '')}".strip()


def archive(database, scope, sample):
    """Returns each entry's session."""
    store, session_of = Store(database), {}
    with database.transaction():
        for number, turns in sorted(sessions_of(sample).items()):
            written = sample["conversation"][f"session_{number}_date_time"]
            at = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC).timestamp()
            ids = [store.add(scope, Kind.MESSAGE, text_of(turn), at, turn["speaker"]) for turn in turns]
            database.run(memories.update().where(memories.c.id.in_(ids)).values(sitting=ids[0]))
            session_of |= dict.fromkeys(ids, number)
    return session_of


def plain_bm25(sample, k1=1.5, b=0.75):
    def words(text):
        return re.findall(r"\w+", text.lower())

    documents = {
        number: Counter(word for turn in turns for word in words(f"{turn['speaker']} {text_of(turn)}"))
        for number, turns in sessions_of(sample).items()
    }
    holding = Counter(word for each in documents.values() for word in each)
    rarity = {word: math.log(1 + (len(documents) - count + 0.5) / (count + 0.5)) for word, count in holding.items()}
    usual = sum(each.total() for each in documents.values()) / len(documents)

    def score(document, query):
        length = k1 * (1 - b + b * document.total() / usual)
        return sum(rarity.get(word, 0) * document[word] * (k1 + 1) / (document[word] + length) for word in words(query))

    return lambda query: sorted(documents, key=lambda number: -score(documents[number], query))


def rates(hits):
    return " / ".join(f"{100 * sum(each) / len(each):.1f}" for each in zip(*hits, strict=True))


async def main(path):
    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        database = Database(home := Home(Path(folder)))
        keywords = Search(home, database, Settings(embedding_model="off"))
        hybrid = Search(home, database, Settings())
        for sample in json.loads(Path(path).read_bytes()):
            session_of, bm25 = archive(database, scope := sample["sample_id"], sample), plain_bm25(sample)
            await hybrid.catch_up()
            for question, evidence, category in questions_of(sample):
                found = {"plain BM25": bm25(question)}
                for name, search in (("keywords alone", keywords), ("hybrid", hybrid)):
                    found[name] = [session_of[each] for each in await search.find([scope], question, max(RANKS))]
                if hybrid.problem:
                    sys.exit(hybrid.problem)
                for name, sessions in found.items():
                    for group in ("all", f"category {category}", scope):
                        results[group][name].append([bool(evidence & set(sessions[:rank])) for rank in RANKS])
        await hybrid.close()
    print(f"{'% at rank 1 / in top 5':24}{'questions':>10}", *(f"{name:>16}" for name in results["all"]))
    for group, columns in sorted(results.items()):
        print(f"{group:24}{len(columns['hybrid']):10}", *(f"{rates(hits):>16}" for hits in columns.values()))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
