"""The fallback chain: when a model fails, the next one takes the call."""

import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from sidecar.errors import PlainError

from .budget import CapError
from .call import Target
from .failures import BadRequestError, NoCreditError

log = logging.getLogger(__name__)

Result = TypeVar("Result")
REST_SECONDS = 60


class Chain:
    def __init__(self) -> None:
        self._failed_at: dict[str, float] = {}
        self.unpaid: dict[str, bool] = {}  # by provider, as of its last word on that

    async def run(
        self, targets: list[Target], retries: int, attempt: Callable[[Target, int], Awaitable[Result]]
    ) -> Result:
        """A model that has just failed goes last, so that each step of a turn does not wait for it again.

        If all fail, the error is that of the first in `targets`: it is the one that the user chose.
        """
        errors: dict[str, PlainError] = {}
        order = sorted({each.name: each for each in targets}.values(), key=self._is_resting)
        for target in order:
            try:
                result = await attempt(target, retries if target is order[-1] else min(retries, 1))
            except CapError as error:  # a free model further on may still answer
                errors[target.name] = error
            except PlainError as error:
                errors[target.name] = error
                if isinstance(error, NoCreditError):
                    self.unpaid[target.provider] = True
                if not isinstance(error, BadRequestError):  # one user's request must not move everyone
                    self._failed_at[target.name] = time.monotonic()
                if len(order) > 1:
                    log.warning("The model %s failed. %s", target.name, error)
            else:
                self._failed_at.pop(target.name, None)
                self.unpaid[target.provider] = False
                return result
        raise errors[targets[0].name]

    def _is_resting(self, target: Target) -> bool:
        return target.name in self._failed_at and time.monotonic() - self._failed_at[target.name] < REST_SECONDS
