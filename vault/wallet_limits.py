"""What a message costs, and whether the owner's limits allow that. It is pure, and trusts only the decoded message."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from sidecar.errors import RefusedError
from sidecar.ton_amounts import from_units

if TYPE_CHECKING:
    from sidecar.ton_message import Transfer

DAY = 86_400
# By "TON", "NFT", "DNS" or a jetton's master: symbol, decimals, `each`, `day`, and for a jetton our `wallet` of it.
Limits = dict[str, dict[str, Any]]
DEFAULTS: Limits = {
    "TON": {"symbol": "TON", "decimals": 9, "each": 2 * 10**9, "day": 5 * 10**9},
    "NFT": {"symbol": "NFT transfers", "decimals": 0, "each": 0, "day": 0},
    "DNS": {"symbol": "DNS changes", "decimals": 0, "each": 0, "day": 0},
}


def costs(transfer: "Transfer", limits: Limits) -> dict[str, int]:
    if transfer.kind != "jetton":
        return {"TON": transfer.value} | ({transfer.kind.upper(): 1} if transfer.kind in ("nft", "dns") else {})
    for master, limit in limits.items():
        if limit.get("wallet") == transfer.destination.to_str(is_user_friendly=False):
            return {"TON": transfer.value, master: transfer.amount}
    raise RefusedError("That jetton has no limit, so it cannot be spent. On the host: `relayctl ton limit MASTER`.")


def left(limits: Limits, spends: list[dict[str, Any]], now: float) -> dict[str, int]:
    """All that was signed counts, however it ended: only the sidecar says how, and it could lie."""
    spent = Counter[str]()
    for spend in spends:
        spent.update(spend["costs"] if spend["at"] > now - DAY else {})
    return {asset: max(0, limit["day"] - spent[asset]) for asset, limit in limits.items()}


def enforce(wanted: dict[str, int], limits: Limits, remaining: dict[str, int]) -> None:
    for asset, units in wanted.items():
        limit, change = limits[asset], f"The owner changes that on the host: `relayctl ton limit {asset}`."
        if not limit["day"]:
            raise RefusedError(f"The limit for {limit['symbol']} is 0. {change}")
        for most, words in ((limit["each"], "one transfer may take"), (remaining[asset], "is left for these 24 hours")):
            if units > most:
                asked, allowed = (from_units(each, limit["decimals"]) for each in (units, most))
                raise RefusedError(
                    f"That is over the limit for {limit['symbol']}: it takes {asked}, and {allowed} is all that "
                    f"{words}. {change}"
                )
