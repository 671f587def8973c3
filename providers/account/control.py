"""What the relay may ask besides actions. No model reaches this socket."""

from collections.abc import Callable
from typing import Any

from .accounts import Accounts


def operations(accounts: Accounts) -> dict[str, Callable[..., Any]]:
    return {
        "set_bot": accounts.set_bot,
        "accounts": accounts.listing,
    }
