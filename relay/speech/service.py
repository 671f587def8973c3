"""One call to an OpenAI-compatible service. The relay writes the request, so the key serves for nothing else."""

import asyncio
import contextlib
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

import aiohttp
from yarl import URL

from relay.gate.route import Outgoing, Route
from relay.identity import Turn
from relay.policy.decide import Deed, Effect
from relay.policy.marks import conversation_of
from sidecar.errors import PlainError, RefusedError, UnreachableError
from sidecar.hosts import host_of
from sidecar.http import read_up_to
from sidecar.scope import ADMIN

if TYPE_CHECKING:
    from relay.gate.way_out import WayOut

SECONDS, LARGEST_REPLY, LONGEST_REASON = 300, 50 * 10**6, 300


@dataclass(frozen=True)
class Service:
    way_out: "WayOut"
    job: str  # as in the names of its settings
    url: URL
    alternative: str = ""  # to having a credential

    @property
    def host(self) -> str:
        return host_of(self.url)

    async def post(self, turn: Turn, content: aiohttp.Payload) -> bytes:
        scopes = (await self.way_out.services.current()).scopes
        if not (scope := next((each for each in scopes if each.host == self.host and each.owner == ADMIN), None)):
            origin = self.host if self.url.scheme == "https" else self.url.origin()
            raise RefusedError(
                f"No {self.job} service is set up. The owner can add a key with `relayctl vault add {origin}`, "
                f"or name another service in RELAY_{self.job.upper()}_URL.{self.alternative}"
            )
        request = Outgoing("POST", self.url)
        request.headers["Content-Type"] = content.content_type
        way = Route(Deed(self.job, Effect.READ, str(self.url), self.host), request.headers, scope)
        with contextlib.closing(request.body):
            request.body.add(await content.as_bytes())
            try:
                async with (
                    asyncio.timeout(SECONDS),
                    self.way_out.send(turn, conversation_of(turn), request, way, marks=False) as reply,
                ):
                    answer, more = await read_up_to(reply.content.iter_any(), LARGEST_REPLY)
            except (TimeoutError, aiohttp.ClientError) as error:
                raise UnreachableError(f"{self.host} gave no whole answer in time. Try again.") from error
        if more:
            raise self.gave_no(f"reply under {LARGEST_REPLY // 10**6} MB")
        if reply.status != 200:
            raise self._failure(reply.status, answer)
        return answer

    def gave_no(self, wanted: str) -> PlainError:
        return RefusedError(f"{self.host} answered with no {wanted}. {self._check_settings}")

    @property
    def _check_settings(self) -> str:
        return f"The owner can check RELAY_{self.job.upper()}_URL and RELAY_{self.job.upper()}_MODEL."

    def _failure(self, status: int, answer: bytes) -> PlainError:
        said = f"{self.host} said HTTP {status}"
        if status == 401:  # its reason quotes a part of the key, which the vault would not know to mask
            return RefusedError(f"{said}. The owner can check its key: `relayctl vault list`.")
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            said += ": " + " ".join(json.loads(answer)["error"]["message"].split())[:LONGEST_REASON].rstrip(".")
        if status == 429 or status >= 500:
            return UnreachableError(f"{said}. Try again later.")
        return RefusedError(f"{said}. {self._check_settings}")
