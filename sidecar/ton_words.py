"""The wallet's outcomes and limits, as the chat, the model and `relayctl` all read them."""

from typing import Any

from .ton_amounts import from_units

OUTCOMES = {
    "sent": "Sent.",
    "bounced": "Failed: its receiver refused it, and the TON comes back, less fees.",
    "failed": "Failed: the wallet could not pay for it, so nothing was sent. Only the network's fee is gone.",
    "expired": "Expired: it was signed, but the chain did not take it and no longer can. Nothing was sent.",
    "never signed": "Never signed, so nothing was sent.",
    "unknown": "Unknown: it was given up on the host. Look the wallet's address up in an explorer.",
}


def worded(outcome: dict[str, Any]) -> str:
    unseen = " Its arrival is not seen yet, so it may still bounce." * ("arrival" in outcome)
    return OUTCOMES[outcome["state"]] + unseen + (f" Transaction {outcome['hash']}" if "hash" in outcome else "")


def limit_lines(limits: dict[str, dict[str, Any]]) -> list[str]:
    lines = []
    for asset, limit in limits.items():
        left, day, each = (from_units(limit[name], limit["decimals"]) for name in ("left", "day", "each"))
        allowed = f"{left} left of {day} in 24 hours, {each} at a time" if limit["day"] else "not allowed"
        lines.append(f"{limit['symbol']}: {allowed}" + f" ({asset})" * ("wallet" in limit))
    return lines
