"""What every table of actions or operations reads from a handler's signature."""

import inspect
import typing
from collections.abc import Callable
from typing import Any


def params_of(handler: Callable[..., Any]) -> Any:
    """The type of its second argument."""
    return typing.get_type_hints(handler)[list(inspect.signature(handler).parameters)[1]]
