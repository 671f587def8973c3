"""What a network has to provide, and the one way in which each calls its service."""

import json
import re
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from yarl import URL

from providers.context import Answer, Context
from providers.table import Table
from sidecar.errors import RefusedError, UnreachableError

Json = dict[str, Any]


class NotFoundError(RefusedError):
    """The service says that there is no such thing."""


@dataclass
class Network(ABC):
    service: ClassVar[str]
    name: ClassVar[str]
    api: ClassVar[URL]
    limit: ClassVar[int]
    id_form: ClassVar[str]  # an id becomes part of a URL
    advice: ClassVar[dict[int, str]] = {}  # by HTTP status

    context: Context
    handle: str
    account: str  # its id at the service

    @staticmethod
    @abstractmethod
    def length(text: str) -> int: ...

    @abstractmethod
    async def notifications(self, limit: int) -> list[Json]: ...

    @abstractmethod
    async def timeline(self, limit: int) -> list[Json]: ...

    @abstractmethod
    async def thread(self, post: str) -> list[Json]: ...

    @abstractmethod
    async def publish(self, text: str, parent: str) -> Json: ...

    @classmethod  # noqa: B027
    def extend(cls, table: Table) -> None:
        """Adds the actions that this network alone has."""

    @classmethod
    async def open(cls, context: Context) -> Self:
        if not (label := (await context.accounts()).get(str(cls.api.host))):
            raise RefusedError(f"No {cls.name} account is connected. Run `relayctl providers setup {cls.service}`.")
        handle, _, account = label.rpartition(" ")
        return cls(context, handle, account)

    @classmethod
    def check(cls, text: str) -> None:
        if not text.strip():
            raise RefusedError("The text is empty.")
        if (length := cls.length(text)) > cls.limit:
            raise RefusedError(f"That is too long: {cls.name} counts {length} and allows {cls.limit}. Shorten it.")

    @classmethod
    def checked(cls, post: str) -> str:
        if not re.fullmatch(cls.id_form, post, re.ASCII):
            raise RefusedError(f"That is not the id of a post on {cls.name}. Take one from notifications or timeline.")
        return post

    async def get(self, path: str, query: Json | None = None) -> Json:
        try:
            return self._read(await self.context.request("GET", (self.api / path).with_query(query)))
        except UnreachableError as error:  # even as a step of a write, this has changed nothing
            raise RefusedError(f"{error} Try again later.") from error

    async def send(self, path: str, body: Json) -> Json:
        return self._read(await self.context.request("POST", self.api / path, json=body))

    def _read(self, answer: Answer) -> Json:
        found = found if isinstance(found := answer.json(), dict) else {}
        # Half an emoji is valid in JSON but not in UTF-8, and one post with it would make a whole feed unreadable.
        body: Json = json.loads(json.dumps(found, ensure_ascii=False).encode(errors="replace"))
        if answer.status < 300 and body and body.get("success") is not False:
            return body
        words = (str(body[key]) for key in ("error", "title", "message", "detail", "hint") if body.get(key))
        said = f"HTTP {answer.status} {': '.join(dict.fromkeys(words))[:250]}".strip()
        if answer.status >= 500 or answer.status == 408 or (answer.status < 400 and not body):
            raise UnreachableError(f"{self.name} failed ({said}).")
        if answer.status == 429:
            raise RefusedError(f"{self.name}'s rate limit is reached ({said}). Try again {_when(answer, body)}.")
        if body.get("error") == "ExpiredToken":
            raise RefusedError(f"The session at {self.name} ended early. Try again: the vault will renew it.")
        advice = {401: f"If that lasts, run `relayctl providers setup {self.service}` again."} | self.advice
        kind = NotFoundError if answer.status == 404 or body.get("error") == "NotFound" else RefusedError
        raise kind(f"{self.name} refused ({said}). {advice.get(answer.status, '')}".strip())


def _when(answer: Answer, body: Json) -> str:
    """Each service has its own way to say, and a reset is a Unix time."""
    now, headers = time.time(), answer.headers
    spent = headers.get("x-user-limit-24hour-remaining") == "0"
    for value, unit, since in (
        (headers.get("retry-after") or body.get("retry_after_seconds"), 1, 0),
        (body.get("retry_after_minutes"), 60, 0),
        (headers.get("x-user-limit-24hour-reset" if spent else "x-rate-limit-reset"), 1, now),
        (headers.get("ratelimit-reset") or headers.get("x-ratelimit-reset"), 1, now),
    ):
        if re.fullmatch(r"[0-9]{1,10}", str(value)):
            seconds = max(1, round(int(str(value)) * unit - since))
            return f"in {seconds} s" if seconds < 120 else f"in {-(-seconds // 60)} min"
    return "later"
