"""The services of every social provider, by one contract. All that they return is strangers' text."""

import time
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from relay.providers.client import Client
from relay.providers.providers import Providers
from relay.providers.schema import Reply
from sidecar import contract
from sidecar.contract import Call
from sidecar.errors import RefusedError, UnreachableError

MOST_POSTS, LONGEST_TEXT, ACCOUNT_SECONDS = 20, 2000, 3600
Parsed = TypeVar("Parsed", bound=BaseModel)
Text = Annotated[str, AfterValidator(lambda text: text[:LONGEST_TEXT])]


class UnfitError(RefusedError):
    """The text itself is at fault, so trying again cannot help."""


class Post(BaseModel, coerce_numbers_to_str=True):
    id: Text
    author: Text
    text: Text
    at: Annotated[datetime | Any, Field(union_mode="left_to_right")] = None
    own: bool = False

    def is_older(self, seconds: float) -> bool:
        if not isinstance(self.at, datetime):
            return False
        return self.at.replace(tzinfo=self.at.tzinfo or UTC).timestamp() < time.time() - seconds


class Posts(BaseModel):
    posts: list[Post]


class Me(BaseModel):
    handle: Text
    limit: int


class Measure(BaseModel):
    length: int
    limit: int


class Riddle(BaseModel):
    """The service hides a write until this is answered."""

    text: Text
    code: Text


class Networks:
    def __init__(self, providers: Providers) -> None:
        self._providers, self._censor = providers, providers.core.censor
        self._accounts: dict[str, tuple[Me, float]] = {}

    def all(self) -> dict[str, Client]:
        """Of two services with one name, that of the provider whose name sorts last."""
        connected = [each for _, each in sorted(self._providers.connected.items()) if each[0].provider.social]
        return {service.id: client for client, schema in connected for service in schema.services}

    async def me(self, service: str) -> Me:
        """Refused if it has no account. The answer is kept a while, as a service may charge for each read."""
        if service not in self._accounts or self._accounts[service][1] < time.monotonic():
            self._accounts[service] = await self._read(Me, service, "me"), time.monotonic() + ACCOUNT_SECONDS
        return self._accounts[service][0]

    async def posts(self, service: str, feed: str, **params: Any) -> list[Post]:
        handle = (await self.me(service)).handle.casefold()
        found = (await self._read(Posts, service, feed, **params or {"limit": MOST_POSTS})).posts
        for post in (found := found[-MOST_POSTS:] if feed == "thread" else found[:MOST_POSTS]):
            post.own = post.own or post.author.casefold() == handle
        return found

    async def check(self, service: str, text: str) -> None:
        """The censor comes first, since measuring already hands the text to the sidecar."""
        await self.refuse_secrets(text)
        size = await self._read(Measure, service, "measure", text=text)
        if size.length > size.limit:
            raise UnfitError(f"It is too long: {service} counts {size.length}, and takes {size.limit}.")

    async def refuse_secrets(self, text: str) -> None:
        if await self._censor.text(text) != text:
            raise UnfitError("It holds something that looks like a secret. Write it without that.")

    async def write(self, service: str, action: str, **params: str) -> tuple[str, Riddle | None]:
        """Returns the link, and the riddle if any. Leniently, since an error would say that nothing was sent."""
        client, call = self._call(service, action, params)
        data = found if isinstance(found := _data(service, await client.write(call)), dict) else {}
        link, riddle = str(data.get("url") or "")[:LONGEST_TEXT], data.get("riddle")
        if not isinstance(riddle, dict):
            return link, None
        return link, Riddle(text=str(riddle.get("text")), code=str(riddle.get("code")))

    async def _read(self, kind: type[Parsed], service: str, action: str, **params: Any) -> Parsed:
        client, call = self._call(service, action, params)
        try:
            return kind.model_validate(_data(service, await client.read(call)))
        except ValidationError as error:
            raise UnreachableError(f"Its answer to `{action}` is not by the contract in docs/social.md.") from error

    def _call(self, service: str, action: str, params: dict[str, Any]) -> tuple[Client, Call]:
        if not (client := self.all().get(service)):
            raise UnreachableError(f"No such service is connected. There are: {', '.join(self.all()) or 'none'}.")
        return client, Call(contract.PERSONA, client.provider.name, service, action, params)


def _data(service: str, reply: Reply) -> Any:
    if reply.challenge:
        raise RefusedError(f"{service} wants a one-time code, which the persona cannot give. Connect it again.")
    return reply.data
