"""One request to Google, and what its failures mean."""

import asyncio
import random
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode

from pydantic import AfterValidator, Field
from pydantic.json_schema import SkipJsonSchema
from yarl import URL

from providers.context import Answer, Context
from providers.table import Params
from sidecar.errors import RefusedError, UnreachableError

Json = dict[str, Any]
Read = TypeVar("Read")
Id = Annotated[str, Field(pattern=r"[^.]", max_length=1024)]  # dots alone would climb the path
Line = Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]
Address = Annotated[str, Field(pattern=r"^[A-Za-z0-9._%+'=&#/-]+@[A-Za-z0-9.-]+$", description="A bare address.")]
Pin = SkipJsonSchema[str]  # the version that the card showed. The card sets it, whatever the model says
PAUSES = (0.5, 2)
QUOTA = {"rateLimitExceeded", "userRateLimitExceeded", "dailyLimitExceeded", "quotaExceeded"}
CONNECT = "/providers connect google"
CHANGED = "It has changed since its card was shown, so nothing was done. Ask again to get a new card."


class Paged(Params):
    limit: int = Field(20, ge=1, le=50)
    page: str = Field("", description="The next_page of the result before.")


@dataclass(frozen=True)
class Api:
    name: str  # as `/providers connect google` knows it
    root: str

    async def get(self, context: Context, *path: str, **query: Any) -> Json:
        return dict((await self.send(context, "GET", *path, **query)).json())

    async def send(
        self,
        context: Context,
        method: str,
        *path: str,
        body: Json | None = None,
        etag: str = "",
        reads: bool = False,
        **query: Any,
    ) -> Answer:
        """Each part of `path` stays one segment. Only a read is tried again."""
        asked = {name: "true" if value is True else value for name, value in query.items() if value not in (None, "")}
        place = "/".join(quote(each, safe=":@") for each in path)
        url = URL(f"{self.root}/{place}?{urlencode(asked, doseq=True)}", encoded=True)
        reads = reads or method == "GET"
        for pause in (*PAUSES * reads, None):
            answer = await _request(context, method, url, {"If-Match": etag} if etag else {}, body)
            if answer.status < 300:
                return answer
            if not pause or not (answer.status >= 500 or _over_quota(answer)):
                break
            await asyncio.sleep(pause * random.uniform(0.75, 1.25))
        if answer.status >= 500:
            raise UnreachableError(f"Google failed (HTTP {answer.status})." + " Try again later." * reads)
        raise RefusedError(self._explained(answer, reads))

    def _explained(self, answer: Answer, reads: bool) -> str:
        if _over_quota(answer):
            return (
                f"Google's quota for {self.name} is used up, and nothing was done. Try again in a minute. "
                "If it lasts, the owner can raise the quota in Google's Cloud console."
            )
        if _reasons(answer) & {"insufficientPermissions", "ACCESS_TOKEN_SCOPE_INSUFFICIENT"}:
            needed = self.name + ":write" * (not reads)
            return f"The user has not allowed this. They can send `{CONNECT} {needed}`, with all else that they want."
        if _reasons(answer) & {"accessNotConfigured", "SERVICE_DISABLED"}:
            return f"The API for {self.name} is switched off. The owner enables it in Google's Cloud console."
        known = {401: f"Google refuses this account's token. The user can send `{CONNECT}`.", 412: CHANGED}
        return known.get(answer.status) or f"Google says: {_error(answer).get('message', 'no')} (HTTP {answer.status})"


async def beforehand(reading: Awaitable[Read]) -> Read:
    """For what a write reads first. If that fails, the outcome is known: nothing was done."""
    try:
        return await reading
    except UnreachableError as error:
        raise RefusedError(f"Nothing was done. {error}") from error


def compact(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def page_of(found: Json, **items: list[Any]) -> Json:
    """The token comes first, where no cut loses it, and is not named one, which would get it redacted."""
    return compact(next_page=found.get("nextPageToken")) | items


def in_lines(fields: dict[str, str]) -> str:
    """For a card. A value's own lines are indented, so that none can pass for another field."""
    return "\n".join(f"{name}: " + "\n    ".join(value.splitlines()) for name, value in fields.items() if value)


async def _request(context: Context, method: str, url: URL, headers: dict[str, str], body: Json | None) -> Answer:
    try:
        answer = await context.request(method, url, headers, json=body)
        # A 401 did nothing, and has made the vault drop its access token.
        return await context.request(method, url, headers, json=body) if answer.status == 401 else answer
    except RefusedError as error:
        if "no new token" in str(error) and "HTTP 40" in str(error):
            raise RefusedError(
                f"The consent at Google has expired or was withdrawn. The user can send `{CONNECT}`. "
                "If this happens every 7 days, the owner's OAuth app is still in testing, and needs publishing."
            ) from error
        raise


def _error(answer: Answer) -> Json:
    return error if isinstance(error := answer.json().get("error"), dict) else {}


def _reasons(answer: Answer) -> set[str]:
    return {each.get("reason", "") for kind in ("errors", "details") for each in _error(answer).get(kind, ())}


def _over_quota(answer: Answer) -> bool:
    return answer.status == 429 or bool(_reasons(answer) & QUOTA)
