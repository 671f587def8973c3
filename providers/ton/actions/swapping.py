"""Quotes and swaps."""

from decimal import Decimal
from types import ModuleType
from typing import Any

from pydantic import Field

from providers.table import Params
from providers.ton import assets, market, swaps
from providers.ton.chain import Chain, Message
from providers.ton.dex import dedust, stonfi
from providers.ton.dex.order import Order
from providers.ton.params import Amount, Token
from providers.ton.table import read, spend
from sidecar.errors import RefusedError


class Swap(Params):
    from_asset: Token
    to_asset: Token
    amount: Amount
    slippage_percent: Decimal = Field(Decimal(1), ge=0, le=5, decimal_places=2, description="How much less will do")


@read
async def dex_quote(chain: Chain, given: Swap) -> dict[str, Any]:
    """Compare what STON.fi and DeDust give for a token swap on TON. The best after fees and gas comes first."""
    return await _quote(chain, given, stonfi, dedust)


@read
async def stonfi_quote(chain: Chain, given: Swap) -> dict[str, Any]:
    """Quote a token swap on STON.fi alone."""
    return await _quote(chain, given, stonfi)


@read
async def dedust_quote(chain: Chain, given: Swap) -> dict[str, Any]:
    """Quote a token swap on DeDust alone."""
    return await _quote(chain, given, dedust)


@spend
async def dex_swap(chain: Chain, given: Swap) -> Message:
    """Swap, buy or sell TON and jettons at the better of STON.fi and DeDust.

    Sent does not mean filled: a pool refunds a swap whose price has moved, so check the balances afterwards.
    """
    return await _swap(chain, given, stonfi, dedust)


@spend
async def stonfi_swap(chain: Chain, given: Swap) -> Message:
    """Swap on STON.fi, even if DeDust gives more. A pool may refund it, so check the balances afterwards."""
    return await _swap(chain, given, stonfi)


@spend
async def dedust_swap(chain: Chain, given: Swap) -> Message:
    """Swap on DeDust, even if STON.fi gives more. A pool may refund it, so check the balances afterwards."""
    return await _swap(chain, given, dedust)


async def _order(chain: Chain, given: Swap) -> Order:
    market.require(chain)
    offered, wanted = await assets.asset(chain, given.from_asset), await assets.asset(chain, given.to_asset)
    if offered.master == wanted.master:
        raise RefusedError(f"from_asset and to_asset are both {wanted.name}.")
    return Order(offered, wanted, offered.units(given.amount), given.slippage_percent)


async def _swap(chain: Chain, given: Swap, *exchanges: ModuleType) -> Message:
    order = await _order(chain, given)
    if master := order.given.master:
        held = await assets.jetton_balance(chain, await assets.jetton_wallet(chain, master))
        if held < order.units:
            raise RefusedError(f"The wallet holds only {order.given.show(held)}.")
    return await (await swaps.offers(chain, order, *exchanges)).quotes[0].build()


async def _quote(chain: Chain, given: Swap, *exchanges: ModuleType) -> dict[str, Any]:
    found = await swaps.offers(chain, order := await _order(chain, given), *exchanges)
    quotes = [
        {
            "dex": each.dex,
            "route": each.route,
            "expected": order.wanted.amount(each.out),
            "least": order.wanted.amount(order.least(each.out)),
            "price_impact_percent": f"{each.impact:.2f}",
            "estimated_gas_ton": assets.TON.amount(each.gas),
        }
        for each in found.quotes
    ]
    return {
        "from": market.described(chain, order.given) | {"amount": order.given.amount(order.units)},
        "to": market.described(chain, order.wanted),
        "quotes": quotes,
        "declined": found.declined,
        "checked_against_market_price": found.priced,
    }
