"""Scores places from what the indexes found. No I/O.

An answer is often spread over a question and its reply, and its subject over a whole talk. So a message is scored
three times: alone, with its neighbours, and with its sitting.
"""

import heapq
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .tables import POSITION_BITS

SITTINGS, LOOKED_AT = 30, 40  # how many sittings are scored message by message, and a term's messages in each
NEARBY = {0: 1.0, 1: 0.6, -1: 0.6, 2: 0.4, -2: 0.4}  # what a word counts for, by its distance in messages
SATURATION = 1.2  # BM25's k1
SITTING, MEANING, DATE = 0.5, 2.0, 0.3  # weights beside the words in and near a message, which have 1


@dataclass(frozen=True)
class Hits:
    """Where a term of the query stands, or a span of time that it names."""

    places: list[int]  # rising, and only the newest if there are very many
    count: int


def score(
    words: Sequence[Hits], spans: Sequence[Hits], alike: Mapping[int, float], sittings: int, wanted: int
) -> dict[int, float]:
    """`alike` holds the cosines of the places that are nearest in meaning."""
    tallies = [Counter([place >> POSITION_BITS for place in hits.places]) for hits in words]
    weights = [
        _rarity(len(tally) * hits.count / len(hits.places), sittings)
        for hits, tally in zip(words, tallies, strict=True)
    ]
    whole: defaultdict[int, float] = defaultdict(float)
    for tally, weight in zip(tallies, weights, strict=True):
        for sitting, times in tally.items():
            whole[sitting] += weight * times * (SATURATION + 1) / (times + SATURATION)
    unit = max(whole.values(), default=1.0)
    dated = Counter(sitting for hits in spans for sitting in {place >> POSITION_BITS for place in hits.places})
    for sitting, times in dated.items():
        whole[sitting] += DATE / SITTING * unit * times

    chosen = {sitting for _, sitting in heapq.nlargest(max(SITTINGS, wanted), zip(whole.values(), whole, strict=True))}
    chosen |= {place >> POSITION_BITS for place in heapq.nlargest(SITTINGS, alike, key=alike.__getitem__)}
    own = {place for hits in (*words, *spans) for place in _within(hits.places, chosen)}
    near = dict.fromkeys(own | {place for place in alike if place >> POSITION_BITS in chosen}, 0.0)
    for hits, weight in zip(words, weights, strict=True):
        found = _within(hits.places, chosen)
        shares = {place + step: share for step, share in reversed(NEARBY.items()) for place in found}
        for place in shares.keys() & near.keys():
            near[place] += weight * shares[place]
    best, floor = max(near.values(), default=0.0) or 1.0, min(alike.values(), default=0.0)
    return {
        place: value / best
        + SITTING * whole[place >> POSITION_BITS] / unit
        + MEANING * (alike.get(place, floor) - floor)
        for place, value in near.items()
    }


def spread(scores: Mapping[int, float]) -> list[int]:
    """Best first, but every sitting's best before any sitting's second, so that one talk cannot fill the answer."""
    seen: Counter[int] = Counter()
    rounds = {}
    for place in sorted(scores, key=lambda place: (scores[place], place), reverse=True):
        rounds[place] = seen[place >> POSITION_BITS]
        seen[place >> POSITION_BITS] += 1
    return sorted(rounds, key=rounds.__getitem__)


def _rarity(holding: float, among: int) -> float:
    return math.log((max(among, holding) + 1) / (holding + 0.5))


def _within(places: list[int], sittings: set[int]) -> list[int]:
    found = []
    for sitting in sittings:
        start, end = (bisect_left(places, each << POSITION_BITS) for each in (sitting, sitting + 1))
        found += places[max(start, end - LOOKED_AT) : end]
    return found
