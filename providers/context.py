"""What an action gets besides its parameters: who is asking, and the way out."""

import base64
import json
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from multidict import CIMultiDictProxy
from yarl import URL

from sidecar import http
from sidecar.contract import Call
from sidecar.errors import PlainError, RefusedError, UnreachableError

LARGEST = 30 << 20


class ChallengeError(PlainError):
    """The service wants a one-time code. Its message is the hint that the user is shown."""

    def __init__(self, challenge: str, hint: str) -> None:
        super().__init__(hint)
        self.challenge = challenge


@dataclass(frozen=True)
class Answer:
    status: int
    headers: CIMultiDictProxy[str]
    content: bytes

    def json(self) -> Any:
        """Nothing, if it is not JSON."""
        try:
            return json.loads(self.content)
        except ValueError:
            return {}


@dataclass
class Context:
    actor: str  # the relay says who. No model does
    vault: aiohttp.ClientSession | None
    attachments: list[dict[str, str]] = field(default_factory=list)
    call: Call | None = None  # a write, with its token, for a sidecar that must show both to the vault
    token: str = ""

    def attach(self, name: str, content: bytes) -> None:
        """The relay puts it into the user's workspace."""
        self.attachments.append({"filename": name, "inline": base64.b64encode(content).decode()})

    async def accounts(self) -> dict[str, str]:
        """The hosts at which this actor has connected an account, with the label of each."""
        return dict((await self._send("GET", {})).json()["accounts"])

    async def public_key(self) -> str:
        return str((await self._send("GET", {})).json()["key"])

    async def request(self, method: str, url: URL, headers: dict[str, str] | None = None, **body: Any) -> Answer:
        """The vault adds this actor's credential. `body` is aiohttp's `json` or `data`."""
        return await self._send(method, {**(headers or {}), http.URL_HEADER: str(url)}, **body)

    async def _send(self, method: str, headers: dict[str, str], **body: Any) -> Answer:
        assert self.vault, "only a sidecar of ours has a way through the vault"
        headers = headers | {http.OWNER_HEADER: self.actor}
        try:
            async with self.vault.request(
                method, "http://vault/", headers=headers, allow_redirects=False, **body
            ) as reply:
                content, more = await http.read_up_to(reply.content.iter_any(), LARGEST)
        except aiohttp.ClientError as error:
            raise UnreachableError("The vault or the service broke off. `relayctl doctor` may say why.") from error
        if more:
            raise UnreachableError(f"The service's answer is over {LARGEST >> 20} MiB.")
        if http.REFUSAL_HEADER in reply.headers:
            kind = UnreachableError if reply.status == http.UNREACHABLE else RefusedError
            raise kind(http.reason_in(content.decode()))
        return Answer(reply.status, reply.headers, content)
