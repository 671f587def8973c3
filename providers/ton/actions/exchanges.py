"""What the exchanges list: tokens, pools and traders."""

import contextlib
from decimal import Decimal
from typing import Any

from pydantic import Field
from yarl import URL

from providers.table import Params
from providers.ton import assets, market
from providers.ton.chain import Chain, NoSuchContractError
from providers.ton.dex import dedust, stonfi
from providers.ton.params import Short, Token
from providers.ton.table import read
from sidecar.errors import PlainError, RefusedError

DEDUST_API = URL("https://api.dedust.io/v2")
IN_USE, POPULAR = "!(asset:blacklisted | asset:deprecated)", ["popularity_index:desc"]
DEDUST_LISTS = {  # the fields that are passed on
    "holders": ("owner", "balance"),
    "top-traders": ("walletAddress", "volume", "swaps"),
    "top-buys": ("walletAddress", "amount", "ts"),
}
Rows = list[dict[str, Any]]


class Some(Params):
    limit: int = Field(10, ge=1, le=50)


class Search(Some):
    query: Short


class Pools(Some):
    token: Token | None = None


class Pair(Params):
    token: Token
    against: Token = "TON"


class Symbols(Params):
    symbols: list[Short] = Field([], max_length=50)


class About(Some):
    token: Token


@read
async def stonfi_search(chain: Chain, given: Search) -> Rows:
    """Find a jetton's master address by its name or symbol on STON.fi. Anyone can copy a name: see `known`."""
    return await _tokens(chain, given.limit, condition=IN_USE, search_terms=[given.query])


@read
async def stonfi_trending(chain: Chain, given: Some) -> Rows:
    """The most popular tokens on STON.fi now."""
    return await _tokens(chain, given.limit, condition=f"asset:popular & {IN_USE}")


@read
async def stonfi_pools(chain: Chain, given: Pools) -> Rows:
    """STON.fi's largest liquidity pools, or one token's, with their volume and yield."""
    with market.asking(chain, stonfi.NAME):
        master = (await assets.asset(chain, given.token or "TON")).master or assets.NATIVE
        asked = {"search_terms": [chain.show(master)]} if given.token else {"condition": "asset:popular"}
        pools = await stonfi.search(chain, "pool", given.limit, sort_by=["lp_total_supply_usd:desc"], **asked)
        return [
            {
                "pool": chain.show(chain.parse(each["address"])),
                "assets": [market.described(chain, market.listed(chain, each[f"token{n}_address"])) for n in (0, 1)],
                "reserves_in_smallest_units": [str(int(each[f"reserve{n}"])) for n in (0, 1)],
                "liquidity_usd": market.figure(each.get("lp_total_supply_usd")),
                **{name: market.figure(each.get(name)) for name in ("volume_24h_usd", "apy_1d", "apy_7d", "apy_30d")},
            }
            for each in pools
            if not each.get("deprecated")
        ]


@read
async def dedust_pools(chain: Chain, given: Pair) -> Rows:
    """DeDust's volatile and stable liquidity pools for a pair of tokens, read from the chain."""
    found: Rows = []
    with market.asking(chain, dedust.NAME):
        pair = {
            each.master: each for each in [await assets.asset(chain, name) for name in (given.token, given.against)]
        }
        if len(pair) < 2:
            raise RefusedError("A pool holds two different tokens. Name another in `against`.")
        for kind in dedust.KINDS:
            pool = await dedust.pool_of(chain, kind, *pair)
            with contextlib.suppress(NoSuchContractError):
                held = zip(await dedust.pair_in(chain, pool), await chain.get(pool, "get_reserves"), strict=True)
                sides = [market.described(chain, pair[at]) | {"reserve": pair[at].amount(units)} for at, units in held]
                part, whole = await chain.get(pool, "get_trade_fee")
                fee = market.figure(Decimal(100 * part) / whole)
                found.append({"pool": chain.show(pool), "type": kind, "assets": sides, "fee_percent": fee})
    return found


@read
async def dedust_prices(chain: Chain, given: Symbols) -> Rows:
    """DeDust's USD prices of major coins, by symbol. A symbol does not identify a jetton: use jetton_price for one."""
    with market.asking(chain, dedust.NAME):
        wanted = set(map(str.upper, given.symbols))
        return [
            {"claimed_symbol": each["symbol"][:80], "usd": market.figure(each["price"])}
            for each in await chain.ask("GET", DEDUST_API / "prices")
            if not wanted or each["symbol"].upper() in wanted
        ][:100]


@read
async def dedust_token_info(chain: Chain, given: About) -> dict[str, Any]:
    """A jetton's top holders, top traders and largest buys on DeDust. Amounts are in smallest units."""
    with market.asking(chain, dedust.NAME):
        if not (asset := await assets.asset(chain, given.token)).master:
            raise RefusedError("TON is not a jetton. ton_price gives its price.")
        about = await chain.ask("GET", (url := DEDUST_API / "jettons" / chain.show(asset.master)) / "metadata")
        found = market.described(chain, asset, name=about.get("name"), symbol=about.get("symbol"))
        for name, fields in DEDUST_LISTS.items():
            try:
                rows = (await chain.ask("GET", url / name))[: given.limit]
                found[name] = [{field: str(row[field])[:80] for field in fields} for row in rows]
            except PlainError as error:  # the holders of a large jetton can be more than an answer may hold
                found[name] = str(error)
        return found | {"decimals": asset.decimals}


async def _tokens(chain: Chain, limit: int, **asked: Any) -> Rows:
    with market.asking(chain, stonfi.NAME):
        found = []
        for each in await stonfi.search(chain, "asset", limit, sort_by=POPULAR, **asked):
            asset, said = market.listed(chain, each["contract_address"]), each.get("meta") or {}
            tags = [tag.removeprefix("asset:")[:40] for tag in (each.get("tags") or [])[:12]]
            named = market.described(chain, asset, symbol=said.get("symbol"), name=said.get("display_name"))
            found.append(named | {"usd": market.figure(each.get("dex_price_usd")), "tags": tags})
        return found
