"""Which exchange a swap goes to, and what its card says."""

import asyncio
import contextlib
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from types import ModuleType

from sidecar.errors import PlainError, RefusedError
from sidecar.ton_message import Transfer

from . import market
from .assets import TON, Asset
from .chain import Chain
from .dex import cells, dedust, stonfi
from .dex.order import LIFE_SECONDS, Order, Quote

MOST_IMPACT, MOST_BELOW_MARKET, QUOTE_SECONDS = 5, 10, 40  # per cent, per cent, and less than the relay waits
UNPRICED = "Warning: no market price is known, so NOTHING has checked that this rate is fair."
BY_KIND = {"stonfi": stonfi, "dedust": dedust}
BY_PAYLOAD = {cells.STONFI_SWAP: stonfi, cells.DEDUST_JETTON: dedust}


@dataclass(frozen=True)
class Offers:
    quotes: list[Quote]  # the best comes first
    declined: dict[str, str]  # why, by exchange
    priced: bool  # whether market prices were there to check them, and to weigh their gas


async def offers(chain: Chain, order: Order, *exchanges: ModuleType) -> Offers:
    fair, per_nanoton = await _at_market(chain, order.given, order.wanted, order.units)
    declined: dict[str, str] = {}

    async def ask(dex: ModuleType) -> Quote | None:
        try:
            with market.asking(chain, dex.NAME):
                return _checked(order, await asyncio.wait_for(dex.quote(chain, order), QUOTE_SECONDS), fair)
        except (PlainError, TimeoutError) as error:
            declined[dex.NAME] = str(error) or "It took too long."
            return None

    if not (quotes := [each for each in await asyncio.gather(*map(ask, exchanges)) if each]):
        raise RefusedError(" ".join(f"{name}: {why}" for name, why in sorted(declined.items())))
    return Offers(sorted(quotes, key=lambda each: each.gas * per_nanoton - each.out), declined, bool(fair))


async def lines(chain: Chain, transfer: Transfer, given: Asset) -> list[str] | None:
    """None if it is no swap. One that is not plainly this wallet's, at a real exchange, is refused."""
    payload = transfer.payload
    operation = payload.begin_parse().load_uint(32) if payload and len(payload.bits) >= 32 else 0
    if not (dex := BY_PAYLOAD.get(operation) if transfer.kind == "jetton" else BY_KIND.get(transfer.kind)):
        return None
    market.require(chain)
    if transfer.response not in (None, chain.address):
        raise RefusedError(cells.NOT_OURS)
    try:
        terms = await dex.terms(chain, transfer, payload)
    except PlainError:
        raise
    except Exception as error:  # the parser raises many kinds
        raise RefusedError(f"This is not a well-formed swap at {dex.NAME}.") from error
    if not all(units for _, units in terms.least):
        raise RefusedError("This swap sets no least amount out, so it could return nothing.")
    if not 0 < terms.deadline - time.time() <= 2 * LIFE_SECONDS:
        raise RefusedError("This swap's deadline has passed, or is too far off. Ask for the swap again.")
    *halfway, (wanted, least) = terms.least
    fair, _ = await _at_market(chain, given, wanted, transfer.amount)
    return [
        f"Swap on: {terms.dex}",
        f"You get at least: {wanted.show(least)}",
        f"At tonapi's market price you would get: {wanted.show(int(fair))}" if fair else UNPRICED,
        *(f"If the next pool refuses, you get instead at least: {asset.show(units)}" for asset, units in halfway),
        "Paid to: this wallet, as is any refund",
        f"Deadline: {datetime.fromtimestamp(terms.deadline, UTC):%H:%M} UTC",
    ]


def _checked(order: Order, quote: Quote, fair: Decimal) -> Quote:
    if not order.least(quote.out):
        raise RefusedError("That amount is too small to get anything for.")
    if quote.impact > MOST_IMPACT:
        raise RefusedError(
            f"That would move the price by {quote.impact:.1f}%, and {MOST_IMPACT}% is the most. Swap less."
        )
    if quote.out * 100 < fair * (100 - MOST_BELOW_MARKET):
        raise RefusedError(
            f"Its quote is {100 - quote.out * 100 / fair:.0f}% below tonapi's market price, "
            f"and {MOST_BELOW_MARKET}% is the most. Swap less, or later."
        )
    return quote


async def _at_market(chain: Chain, given: Asset, wanted: Asset, units: int) -> tuple[Decimal, Decimal]:
    """In units of what is wanted: the worth of `units`, and of one nanoton. Each is 0 if there is no price."""
    with contextlib.suppress(PlainError), market.asking(chain, "tonapi"):
        three = (given, TON, wanted)
        rates = await market.rates(chain, "USD", *three)
        of_given, of_ton, of_wanted = (
            Decimal(market.figure(rate["prices"].get("USD")) or 0).scaleb(-asset.decimals)
            for asset, rate in zip(three, rates, strict=True)
        )
        return units * of_given / of_wanted, of_ton / of_wanted
    return Decimal(0), Decimal(wanted == TON)
