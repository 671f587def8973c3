"""A provider's error, in words that name the fix."""

import re

import httpx2

from sidecar.errors import PlainError, RefusedError, UnreachableError
from sidecar.http import REFUSAL_HEADER, reason_in
from sidecar.providers import ANTHROPIC

from .call import Target

FIX_ANTHROPIC = "Correct ANTHROPIC_API_KEY in .env, or run `relayctl vault add api.anthropic.com`."
TOO_LONG = re.compile(r"too long|context[ _](length|size|window)|maximum number of tokens", re.IGNORECASE)
NO_CREDIT = re.compile(r"credit balance is too low|insufficient[ _](quota|credits|balance)", re.IGNORECASE)


class NoCreditError(RefusedError):
    """The account at the provider needs money."""


class NoSuchModelError(RefusedError):
    """Or no such route."""


class BadRequestError(RefusedError):
    """The provider is well, and refuses this one request."""


class TooLongError(BadRequestError):
    """The conversation does not fit the model."""


def explain(response: httpx2.Response, body: object, target: Target) -> PlainError:
    if REFUSAL_HEADER in response.headers:
        return UnreachableError(reason_in(response.text))
    status = response.status_code
    match body:
        case {"error": {"message": str(said)}} | {"message": str(said)} | [{"error": {"message": str(said)}}]:
            said = said[:300].rstrip(".")
        case _:
            said = f"HTTP {status}"
    if status == 401:
        fix = FIX_ANTHROPIC if target.provider == ANTHROPIC else f"Run `relayctl vault add {target.provider}`."
        return RefusedError(f"The model's provider refuses the key. {fix}")
    if status == 404:
        return NoSuchModelError(
            f"The provider has no such model as {target.model} ({said}). "
            "Check /model, RELAY_MODEL, RELAY_UTILITY_MODEL and RELAY_OBSERVER_MODEL."
        )
    if (unpaid := status == 402 or NO_CREDIT.search(str(body))) or status == 403:
        return (NoCreditError if unpaid else RefusedError)(
            f"The model's provider refused the request: {said}. Check the account at {target.provider}."
        )
    if status == 429 or status >= 500:
        return UnreachableError(f"The model is busy or down ({said}). Try again in a while.")
    if status == 413 or TOO_LONG.search(said):
        return TooLongError("This conversation is too long for the model. Send /new to start another.")
    return BadRequestError(f"The model's provider refused the request: {said}. If that repeats, /new may help.")
