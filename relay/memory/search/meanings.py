"""Keeps a vector for each entry, all from one model, and finds the nearest. Its failures only leave keywords alone."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sql

from relay.memory.store import memories
from relay.settings import Settings
from relay.state.database import Database
from sidecar.errors import PlainError
from sidecar.home import Home

from . import remote
from .process import Process
from .tables import vectors

if TYPE_CHECKING:
    from relay.gate.way_out import WayOut

BATCH, LONGEST_TEXT, LONGEST_QUERY = 32, 2000, 300
HURRIED_SECONDS, PATIENT_SECONDS = 0.008, 20
FIRST_PAUSE, LONGEST_PAUSE = 60, 3600
MADE_BY = "embedding_model"  # the fact that names the maker of the stored vectors
WAITING = (
    sql.select(memories.c.id, sql.func.substr(memories.c.text, 1, LONGEST_TEXT).label("text"))
    .join_from(vectors, memories, memories.c.id == vectors.c.id)
    .where(vectors.c.vector.is_(None), memories.c.removed_at.is_(None))
    .order_by(vectors.c.serial.desc())
    .limit(BATCH)
)
STORE = "REPLACE INTO memory_vectors (id, scope, vector) SELECT id, scope, ? FROM memory_vectors WHERE id = ?"
ANY_IN_SCOPE = "SELECT 1 FROM memory_vectors WHERE scope = ? AND vector IS NOT NULL LIMIT 1"


class Meanings:
    def __init__(self, home: Home, database: Database, settings: Settings, way_out: "WayOut | None") -> None:
        self.problem = ""
        self._database, self._run = database, database.connection.exec_driver_sql
        self._model, url = settings.embedding_model, settings.embedding_url
        self._name = f"{self._model} {url}".strip()
        self._service = remote.service(way_out, url) if url and way_out else None
        self._off = self._model.lower() == "off" or bool(url and not way_out)
        self._process = Process(home, database.path, "" if url else self._model)
        self._asking: set[asyncio.Task[dict[int, float]]] = set()
        self._pause, self._paused_until = FIRST_PAUSE, 0.0

    def ask(self, scopes: Sequence[str], query: str, marked: bool, hurried: bool) -> Awaitable[dict[int, float]]:
        """Cosines by place. The work begins at once. If it takes too long it is left to finish, for the next time."""
        task = None
        usable = not self._resting and not (hurried and (self._service or self._asking)) and self._current
        if scopes := [scope for scope in scopes if usable and self._run(ANY_IN_SCOPE, (scope,)).first()]:
            self._asking.add(task := asyncio.create_task(self._nearest(scopes, query, marked)))
            task.add_done_callback(self._asking.discard)
        return _by(time.monotonic() + (HURRIED_SECONDS * self._process.ready if hurried else PATIENT_SECONDS), task)

    async def catch_up(self) -> None:
        if self._resting or not self._database.run(sql.select(vectors.c.id).limit(1)).first():
            return
        with self._noting_trouble():
            if not self._current:
                await self._embed(["test"])  # a model must work before the last one's vectors are given up
                await self._start_over()
            while rows := self._database.run(WAITING).all():
                made = await self._embed([row.text for row in rows])
                with self._database.transaction():
                    if not self._current:  # another process has other settings
                        return
                    for row, vector in zip(rows, made, strict=True):
                        self._run(STORE, (bytes.fromhex(vector), row.id))

    async def close(self) -> None:
        for task in self._asking:
            task.cancel()
        await asyncio.gather(*self._asking, return_exceptions=True)
        await self._process.close()

    @property
    def _resting(self) -> bool:
        return self._off or time.monotonic() < self._paused_until

    @property
    def _current(self) -> bool:
        return bool(self._database.fact(MADE_BY) == self._name)

    async def _nearest(self, scopes: list[str], query: str, marked: bool) -> dict[int, float]:
        with self._noting_trouble():
            return dict(await self._call([query[:LONGEST_QUERY]], scopes=scopes, marked=marked))
        return {}

    async def _embed(self, texts: list[str]) -> list[str]:
        return list(await self._call([text.strip() or "-" for text in texts]))  # services refuse an empty text

    async def _call(self, texts: list[str], **more: Any) -> Any:
        inputs = await remote.embed(self._service, self._model, texts) if self._service else texts
        answer = await self._process.ask(inputs=inputs, **more)
        self.problem, self._pause = "", FIRST_PAUSE
        return answer

    async def _start_over(self) -> None:
        self._database.set_fact(MADE_BY, "")
        some = sql.select(vectors.c.serial).where(vectors.c.vector.is_not(None)).limit(500)
        clear_some = vectors.update().where(vectors.c.serial.in_(some)).values(vector=None)
        while self._database.run(clear_some).rowcount:  # noqa: ASYNC110
            await asyncio.sleep(0)
        self._database.set_fact(MADE_BY, self._name)

    @contextlib.contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except PlainError as error:
            self.problem = f"Memory is searched by keywords alone. {error}"
            self._paused_until = time.monotonic() + self._pause
            self._pause = min(2 * self._pause, LONGEST_PAUSE)


async def _by(deadline: float, task: asyncio.Task[dict[int, float]] | None) -> dict[int, float]:
    if task:
        await asyncio.wait([task], timeout=max(deadline - time.monotonic(), 0.001))  # time to read what has come
    return task.result() if task and task.done() and not task.cancelled() else {}
