"""Prices, charts and holders, from tonapi."""

import asyncio
import time
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from providers.table import Params
from providers.ton import assets, market
from providers.ton.assets import Asset
from providers.ton.chain import Chain
from providers.ton.params import Token
from providers.ton.table import read
from sidecar.errors import RefusedError

HOURS = {"1h": 1, "24h": 24, "7d": 7 * 24, "30d": 30 * 24, "90d": 90 * 24, "1y": 365 * 24}
Currency = Annotated[str, StringConstraints(to_upper=True, pattern="^[A-Za-z]{3}$")]


class Priced(Params):
    currency: Currency = "USD"


class Jetton(Priced):
    token: Token


class Holders(Params):
    token: Token
    limit: int = Field(10, ge=1, le=100)


class Chart(Priced):
    token: Token = "TON"
    period: Literal["1h", "24h", "7d", "30d", "90d", "1y"] = "7d"


@read
async def ton_price(chain: Chain, given: Priced) -> dict[str, Any]:
    """The price of Toncoin, and its change over a day, a week and a month."""
    with market.asking(chain, "tonapi"):
        return await _price(chain, assets.TON, given.currency)


@read
async def jetton_price(chain: Chain, given: Jetton) -> dict[str, Any]:
    """A jetton's price, in TON too, and its change over a day, a week and a month."""
    with market.asking(chain, "tonapi"):
        return await _price(chain, await assets.asset(chain, given.token), given.currency)


@read
async def jetton_history(chain: Chain, given: Jetton) -> dict[str, Any]:
    """How a jetton has done: price changes, supply, market value and number of holders. ton_chart draws its price."""
    with market.asking(chain, "tonapi"):
        asset, about = await _jetton(chain, given.token)
        found, supply = await _price(chain, asset, given.currency), asset.amount(int(about["total_supply"]))
        value = market.figure(Decimal(supply) * Decimal(found["price"]))
        return found | {"supply": supply, "value_of_supply": value, "holders": int(about["holders_count"])}


@read
async def jetton_holders(chain: Chain, given: Holders) -> dict[str, Any]:
    """A jetton's largest holders, and the share of its supply that each has."""
    with market.asking(chain, "tonapi"):
        asset, about = await _jetton(chain, given.token)
        found = await chain.tonapi(f"/jettons/{market.key(asset)}/holders", limit=given.limit)
        holders = [
            {
                "owner": chain.show(chain.parse(each["owner"]["address"]), not each["owner"].get("is_wallet")),
                "balance": asset.amount(int(each["balance"])),
                "percent": f"{Decimal(each['balance']) * 100 / max(int(about['total_supply']), 1):.2f}",
            }
            for each in found["addresses"][: given.limit]
        ]
        return market.described(chain, asset) | {"holders": holders, "total": int(found["total"])}


@read
async def ton_chart(chain: Chain, given: Chart) -> dict[str, Any]:
    """Draw a price chart of Toncoin or a jetton, with its high, low and change. send_file shows the picture."""
    from providers.ton.chart import draw

    with market.asking(chain, "tonapi"):
        asset, now = await assets.asset(chain, given.token), int(time.time())
        span = {"start_date": now - 3600 * HOURS[given.period], "end_date": now, "points_count": 200}
        token = market.key(asset).lower()
        found = (await chain.tonapi("/rates/chart", token=token, currency=given.currency, **span)).get("points") or []
        points = sorted({int(at): Decimal(price) for at, price in found[:1000] if price > 0}.items())
        if len(prices := [price for _, price in points]) < 2:
            raise RefusedError(f"tonapi has no prices of {asset.name} over {given.period}. Try a longer period.")
        marks = {"first": prices[0], "last": prices[-1], "low": min(prices), "high": max(prices)}
        shown = {name: market.figure(price, 5) for name, price in marks.items()}
        change = f"{prices[-1] / prices[0] * 100 - 100:+.2f}%"
        headline = (f"{asset.name}, {given.period}", f"{shown['last']} {given.currency}", change)
        chain.context.attach(f"chart-{given.period}.png", await asyncio.to_thread(draw, points, *headline))
        return market.described(chain, asset) | shown | {"currency": given.currency, "change": change}


async def _jetton(chain: Chain, token: str) -> tuple[Asset, dict[str, Any]]:
    if not (asset := await assets.asset(chain, token)).master:
        raise RefusedError("TON is not a jetton. ton_price and ton_chart are for it.")
    return asset, await chain.tonapi(f"/jettons/{market.key(asset)}")


async def _price(chain: Chain, asset: Asset, currency: str) -> dict[str, Any]:
    (rate,) = await market.rates(chain, f"{currency},TON", asset)
    if not rate["prices"].get(currency):
        raise RefusedError(f"tonapi has no price for {asset.name}. dex_quote shows what a pool would pay.")
    changes = {each: str(rate.get(f"diff_{each}", {}).get(currency, "unknown"))[:16] for each in ("24h", "7d", "30d")}
    prices = {"price": market.figure(rate["prices"][currency]), "in_ton": market.figure(rate["prices"].get("TON"))}
    return market.described(chain, asset) | prices | {"currency": currency, "change": changes}
