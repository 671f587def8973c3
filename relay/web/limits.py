"""What the dashboard's door and the API's have in common: limits on bodies, requests and failures."""

import math
import time
from collections import defaultdict, deque

from starlette.requests import Request
from starlette.types import Message, Receive

from sidecar.errors import CodedError, PlainError, UnreachableError
from sidecar.http import read_up_to

LARGEST, MINUTE, MOST_CALLERS = 8 << 20, 60, 1000
STATUS = {"malformed": 400, "invalid_argument": 400, "unauthorized": 401, "forbidden": 403, "not_found": 404}
STATUS |= {"wrong_method": 405, "refused": 409, "too_large": 413, "rate_limited": 429, "unavailable": 503}


class Rate:
    def __init__(self, most: int, what: str) -> None:
        self._most, self._what, self._times = most, what, defaultdict[str, deque[float]](deque)

    def count(self, who: str) -> None:
        """Refuses the one that is too many for a minute."""
        if len(self._times) > MOST_CALLERS:
            del self._times[next(iter(self._times))]
        times, now = self._times[who], time.monotonic()
        while times and times[0] <= now - MINUTE:
            times.popleft()
        if len(times) >= self._most:
            wait = math.ceil(times[0] + MINUTE - now)
            said = f"More than {self._most} {self._what} in a minute. Try again in {wait} s."
            raise CodedError("rate_limited", said, seconds=wait)
        times.append(now)


def caller(request: Request) -> str:
    return request.client.host if request.client else ""


def verdict(error: PlainError) -> tuple[str, int, dict[str, str]]:
    """Its code, its status and its headers."""
    code = getattr(error, "code", "unavailable" if isinstance(error, UnreachableError) else "refused")
    wait = getattr(error, "details", {}).get("seconds")
    return code, STATUS.get(code, 409), {"Retry-After": str(wait)} if wait else {}


async def body_of(request: Request) -> bytes:
    body, more = await read_up_to(request.stream(), LARGEST)
    if more:
        raise CodedError("too_large", f"A request is at most {LARGEST >> 20} MiB.")
    return body


def replay(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again
