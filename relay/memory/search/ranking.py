"""Scores places from what the indexes found. No I/O.

An answer is often spread over a question and its reply, and its subject over a whole talk. So words and meaning are
each scored twice: at a message, and over its sitting.
"""

import heapq
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .tables import POSITION_BITS

SITTINGS, LOOKED_AT = 20, 200  # how many sittings each index proposes, and the most of a term's messages in one
NEARBY = {0: 1.0, 1: 0.8, -1: 0.8, 2: 0.6, -2: 0.6, 3: 0.4, -3: 0.4}  # a word's worth, by its distance in messages
SATURATION = 1.2  # BM25's k1
# Weights, beside the words in and near a message, which have 1.
SITTING_WORDS, MEANING, SITTING_MEANING, DATE, SPEAKER = 0.3, 2.0, 1.0, 0.5, 0.15
REPEAT = 0.3  # what is left of a score for each better message from the same sitting


@dataclass(frozen=True)
class Hits:
    places: list[int]  # rising, and only the newest if there are very many
    count: int


@dataclass(frozen=True)
class Evidence:
    """What the word index holds for a query."""

    words: Sequence[Hits]
    spans: Sequence[Hits]  # of time
    speakers: Sequence[Hits]
    sittings: int  # in all


def rank(evidence: Evidence, cosines: Mapping[int, float], wanted: int) -> list[int]:
    """`cosines` has only the places that are nearest in meaning, so each counts by its lead over the last."""
    floor = min(cosines.values(), default=0.0)
    alike = {place: cosine - floor for place, cosine in cosines.items()}
    weights, worded = _sittings_by_words(evidence)
    meant = _sittings_by_meaning(alike)
    dated = Counter(sitting for hits in evidence.spans for sitting in set(_sittings(hits.places)))
    proposed = worded | {sitting: worded.get(sitting, 0) + DATE * spans for sitting, spans in dated.items()}
    chosen = _best(proposed, max(SITTINGS, wanted)) | _best(meant, max(SITTINGS, wanted))

    found = [_within(hits.places, chosen) for hits in evidence.words]
    candidates = set(_within(sorted(alike), chosen)).union(*found)
    candidates.update(*(_within(hits.places, chosen) for hits in evidence.spans))
    near = _near(candidates, found, weights)
    spoken = set().union(*(hits.places for hits in evidence.speakers))

    def score(place: int) -> float:
        sitting = place >> POSITION_BITS
        around = SITTING_WORDS * worded.get(sitting, 0) + SITTING_MEANING * meant.get(sitting, 0)
        own = near[place] + MEANING * alike.get(place, 0) + SPEAKER * (place in spoken)
        return own + around + DATE * dated.get(sitting, 0)

    return _spread({place: score(place) for place in candidates})[:wanted]


def _sittings_by_words(evidence: Evidence) -> tuple[list[float], dict[int, float]]:
    """Each word's rarity, and BM25 with sittings for documents."""
    weights, scores = [], defaultdict[int, float](float)
    for hits in evidence.words:
        tally = Counter(_sittings(hits.places))
        holding = len(tally) * max(1, hits.count / len(hits.places))
        weights.append(weight := math.log((max(evidence.sittings, holding) + 1) / (holding + 0.5)))
        for sitting, times in tally.items():
            scores[sitting] += weight * times / (times + SATURATION)
    return weights, _scaled(scores)


def _sittings_by_meaning(alike: Mapping[int, float]) -> dict[int, float]:
    leads = defaultdict(list)
    for place, lead in alike.items():
        leads[place >> POSITION_BITS].append(lead)
    return {sitting: sum(sorted(each)[-3:]) / 3 for sitting, each in leads.items()}


def _near(candidates: set[int], found: Sequence[list[int]], weights: Sequence[float]) -> dict[int, float]:
    scores = dict.fromkeys(candidates, 0.0)
    for places, weight in zip(found, weights, strict=True):
        shares = {place + step: share for step, share in reversed(NEARBY.items()) for place in places}
        for place in candidates.intersection(shares):
            scores[place] += weight * shares[place]
    return _scaled(scores)


def _spread(scores: Mapping[int, float]) -> list[int]:
    """Best first, and the newer of equals, but so that one talk cannot fill the answer."""
    left: dict[int, float] = {}
    lowered = []
    for score, place in sorted(zip(scores.values(), scores, strict=True), reverse=True):
        share = left.get(place >> POSITION_BITS, 1.0)
        left[place >> POSITION_BITS] = share * REPEAT
        lowered.append((score * share, place))
    return [place for _, place in sorted(lowered, reverse=True)]


def _sittings(places: Iterable[int]) -> list[int]:
    return [place >> POSITION_BITS for place in places]


def _scaled(scores: Mapping[int, float]) -> dict[int, float]:
    best = max(scores.values(), default=0) or 1
    return {key: score / best for key, score in scores.items()}


def _best(scores: Mapping[int, float], count: int) -> set[int]:
    return {key for _, key in heapq.nlargest(count, zip(scores.values(), scores, strict=True))}


def _within(places: list[int], sittings: set[int]) -> list[int]:
    found = []
    for sitting in sittings:
        start, end = bisect_left(places, sitting << POSITION_BITS), bisect_left(places, sitting + 1 << POSITION_BITS)
        found += places[max(start, end - LOOKED_AT) : end]
    return found
