"""Whether somebody has paid. Each payment is confirmed once."""

import time
from typing import Annotated, Any

from pydantic import Field, StringConstraints
from ton_core import Transaction

from providers.table import Params
from providers.ton import assets, history, store
from providers.ton.chain import Chain
from providers.ton.params import AddressText, Amount, Token
from providers.ton.table import read

STEPS = ("CREATE TABLE confirmed (hash TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT",)
PAGE, MOST = 100, 1000  # transactions


class Expected(Params):
    amount: Amount = Field(description='The least that counts, in whole coins, as a string: "1.5"')
    comment: Annotated[str, StringConstraints(strip_whitespace=True)] = Field(
        min_length=1, max_length=500, description="What the payer was told to write, exactly"
    )
    token: Token = "TON"
    sender: AddressText | None = None
    max_age_minutes: int = Field(10, ge=1, le=7 * 24 * 60)


@read
async def ton_verify_payment(chain: Chain, given: Expected) -> Any:
    """Check that a payment in TON or a jetton has reached this wallet. A payment is verified only once."""
    asset, sender = await assets.asset(chain, given.token), given.sender and chain.parse(given.sender)
    least, since = asset.units(given.amount), time.time() - 60 * given.max_age_minutes
    wanted = ("jetton", await assets.jetton_wallet(chain, asset.master)) if asset.master else ("ton", None)
    recent = await _since(chain, since)
    reason = f"No payment of at least {asset.show(least)} with that comment came in {given.max_age_minutes} minutes."
    if len(recent) == MOST:
        reason += f" Only the last {MOST} transactions were read."
    for each in reversed(recent):
        if not (came := history.received(each)) or (came.kind, came.through) != wanted:
            continue
        units = came.units if asset.master else came.value
        if units < least or (came.comment or "").strip() != given.comment or (sender and sender != came.other):
            continue
        digest, payer = each.cell.hash.hex(), came.other and chain.show(came.other, False)
        with store.transaction(chain.home, "payments", STEPS) as db:
            earlier = db.execute("SELECT at FROM confirmed WHERE hash = ?", (digest,)).fetchone()
            db.execute("INSERT OR IGNORE INTO confirmed VALUES (?, ?)", (digest, int(time.time())))
        if not earlier:
            paid = {"amount": asset.show(units), "from": payer, "time": history.when(each.now), "hash": digest}
            return {"verified": True} | paid
        reason = f"The payment {digest} was already verified at {history.when(earlier['at'])}, and counts only once."
    return {"verified": False, "reason": reason}


async def _since(chain: Chain, since: float) -> list[Transaction]:
    found = await chain.transactions(chain.address, PAGE)
    if len(found) == PAGE and found[-1].now >= since:
        found = await chain.transactions(chain.address, MOST)
    return [each for each in found if each.now >= since]
