"""What the relay may ask besides actions. No model reaches this socket."""

from collections.abc import Callable
from typing import Any

from .accounts import Accounts
from .conversing import Conversing
from .events import Events
from .login import Logins


def operations(accounts: Accounts) -> dict[str, Callable[..., Any]]:
    logins, conversing = Logins(accounts), Conversing(accounts)
    return {
        **{name: getattr(logins, name) for name in ("begin", "send_code", "verify", "qr", "probe", "logout")},
        "set_bot": accounts.set_bot,
        "accounts": accounts.listing,
        "logged_out": accounts.logged_out,
        "events": Events(accounts).take,
        **{each.__name__: each for each in (conversing.say, conversing.hand, conversing.typing, conversing.download)},
    }
