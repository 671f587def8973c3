"""Long lists come a page at a time."""

import itertools
from collections.abc import Iterable
from typing import Any

from pydantic import Field

from .table import Given


class Paged(Given):
    page: int = Field(1, ge=1, le=1_000_000)
    size: int = Field(50, ge=1, le=500, description="How many on a page.")


def paged(everything: Iterable[Any], given: Paged) -> dict[str, Any]:
    """It takes from `everything` only as far as it must."""
    start = (given.page - 1) * given.size
    rows = list(itertools.islice(everything, start, start + given.size + 1))
    return {"rows": rows[: given.size], "page": given.page, "more": len(rows) > given.size}
