"""How near the account is to Telegram's limits."""

from providers.account import pace
from providers.account.client import Account
from providers.account.params import Given
from providers.account.table import action
from providers.account.views import Json


@action("read", "throttle", route="GET /api/throttle/status")
async def throttle_status(account: Account, given: Given) -> Json:
    """Show the rate limits: how writes are paced, and the flood waits that Telegram has asked for."""
    buckets = {
        kind: {"burst": burst, "seconds_each": seconds, "wait_seconds": round(account.pace.wait(kind), 1)}
        for kind, (burst, seconds) in pace.RATES.items()
    }
    return {"buckets": buckets, "flood_waits": account.flood_waits()}


@action("read", "health", route="GET /api/account/health")
async def account_health(account: Account, given: Given) -> Json:
    """Check the account's health: whether it is logged in, restricted, or at risk for flooding."""
    me, waits = await account.entity("me"), account.flood_waits()
    risk = "high" if me.restricted or max(waits.values(), default=0) > 300 else "elevated" if waits else "low"
    return {"connected": account.is_connected(), "restricted": bool(me.restricted), "risk": risk, "flood_waits": waits}
