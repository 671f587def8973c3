"""Finds the vectors nearest to one: a short list by one bit for each dimension, then exact cosines within it."""

import sqlite3
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sidecar.errors import RefusedError

SHORT_LIST, FOUND = 1000, 100
UNRELATED = 0.2  # a cosine below this is chance
VERSION = "SELECT max(version) FROM memory_changes WHERE scope = ?"
NEWER = """
    SELECT serial, place, marks IS NOT NULL, vector
    FROM memory_vectors AS vectors JOIN memory_places USING (id) JOIN memories USING (id)
    WHERE vectors.scope = ? AND vector IS NOT NULL AND serial > ? AND removed_at IS NULL ORDER BY serial
"""


def packed(vector: NDArray[np.float32]) -> bytes:
    return np.round(vector * 127 / (np.abs(vector).max() or 1)).astype(np.int8).tobytes()


class Scope:
    """One scope's vectors, in memory."""

    def __init__(self, version: int | None, size: int) -> None:
        self.version, self.serial = version, 0
        self._places, self._marked = np.empty(0, np.int64), np.empty(0, np.bool_)
        self._vectors = np.empty((0, size), np.int8)

    def extend(self, rows: list[tuple[int, int, bool, bytes]]) -> None:
        serials, places, marked, vectors = zip(*rows, strict=True)
        self.serial = serials[-1]
        self._places, self._marked = np.append(self._places, places), np.append(self._marked, np.array(marked, bool))
        self._vectors = np.vstack([self._vectors, np.frombuffer(b"".join(vectors), np.int8).reshape(len(rows), -1)])
        self._centre = self._vectors.mean(axis=0).astype(np.int8)  # some models' vectors all lean one way
        self._bits = self._signs(self._vectors).T.copy()

    def find(self, query: NDArray[np.float32], marked: bool) -> list[tuple[int, float]]:
        rows = np.arange(len(self._places)) if marked else np.flatnonzero(~self._marked)
        if len(rows) > SHORT_LIST:
            distances = np.zeros(len(self._places), np.uint16)
            for column, word in zip(
                self._bits, self._signs(np.frombuffer(packed(query), np.int8)[None])[0], strict=True
            ):
                distances += np.bitwise_count(column ^ word)
            rows = rows[np.argpartition(distances[rows].astype(np.int32), SHORT_LIST)[:SHORT_LIST]]
        vectors = self._vectors[rows].astype(np.float32)
        cosines = vectors @ query / np.maximum(np.linalg.norm(vectors, axis=1) * np.linalg.norm(query), 1e-9)
        best = np.argsort(-cosines)[:FOUND]
        return list(zip(self._places[rows[best]].tolist(), cosines[best].tolist(), strict=True))

    def _signs(self, vectors: NDArray[np.int8]) -> NDArray[np.uint64]:
        bits = np.packbits(vectors > self._centre, axis=1)
        return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)


class Nearest:
    def __init__(self, database: Path) -> None:
        self._database = sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)
        self._scopes: dict[str, Scope] = {}

    def find(self, query: NDArray[np.float32], scopes: list[str], marked: bool) -> list[tuple[int, float]]:
        """Places and their cosines."""
        try:
            found = [each for name in scopes for each in self._current(name, len(query)).find(query, marked)]
        except ValueError as error:
            raise RefusedError(
                "The model's vectors have changed in size under the same name. "
                "The owner can give RELAY_EMBEDDING_MODEL the new model's own name, which embeds everything again."
            ) from error
        return sorted((each for each in found if each[1] > UNRELATED), key=lambda each: -each[1])[:FOUND]

    def _current(self, name: str, size: int) -> Scope:
        [(version,)] = self._database.execute(VERSION, (name,))
        if (scope := self._scopes.get(name)) is None or scope.version != version:
            scope = self._scopes[name] = Scope(version, size)
        if rows := self._database.execute(NEWER, (name, scope.serial)).fetchall():
            scope.extend(rows)
        return scope
