"""STON.fi v2. Its API gives a number and picks among the pinned routers. Every other address comes from the chain."""

from decimal import Decimal
from pathlib import Path
from typing import Any

from ton_core import Address, Cell
from yarl import URL

from providers.ton import assets
from providers.ton.chain import Chain, Message
from sidecar.errors import RefusedError
from sidecar.ton_amounts import MOST_UNITS
from sidecar.ton_message import Transfer

from . import cells
from .order import MILLI, Order, Quote, Terms, deadline

NAME, API = "STON.fi", URL("https://api.ston.fi/v1")
PTON = Address("EQBnGWMCf3-FZZq1W4IWcWiGAc3PHuZ0_H-7sad2oY00o83S")  # v2.1: the jetton that stands for TON in a pool
PINS = Path(__file__).with_name("stonfi_routers.txt")
ROUTERS = {Address(line) for line in PINS.read_text().splitlines() if line and not line.startswith("#")}
TON_GAS, JETTON_GAS, FORWARD_GAS = 310 * MILLI, 300 * MILLI, 240 * MILLI  # as in its SDK


async def quote(chain: Chain, order: Order) -> Quote:
    offer, ask = (chain.show(each.master or assets.NATIVE) for each in (order.given, order.wanted))
    asked = {
        "offer_address": offer,
        "ask_address": ask,
        "units": str(order.units),
        "dex_v2": "true",
        "dex_version": "2",
    }
    found = await chain.ask("POST", API / "swap/simulate" % asked % {"slippage_tolerance": f"{order.slippage / 100:f}"})
    router, out = _pinned(chain, Address(found["router_address"])), int(found["ask_units"])
    if not (0 <= out <= MOST_UNITS and abs(impact := Decimal(found["price_impact"])) <= 1):
        raise ValueError("out of range")
    gas = int((found.get("gas_params") or {}).get("estimated_gas_consumption") or JETTON_GAS)
    return Quote(
        NAME,
        "one pool",
        out,
        abs(impact) * 100,
        min(max(gas, 0), JETTON_GAS),
        lambda: build(chain, order, router, order.least(out), deadline()),
    )


async def build(chain: Chain, order: Order, router: Address, least: int, until: int) -> Message:
    wanted = await assets.jetton_wallet(chain, order.wanted.master or PTON, router)
    swap = cells.stonfi_swap(wanted, least, chain.address, until)
    if order.given.master:
        body = cells.jetton_in(order.units, router, chain.address, FORWARD_GAS, swap)
        return Message(await assets.jetton_wallet(chain, order.given.master), JETTON_GAS, body)
    body = cells.stonfi_ton_in(order.units, chain.address, swap)
    return Message(await assets.jetton_wallet(chain, PTON, router), order.units + TON_GAS, body)


async def terms(chain: Chain, transfer: Transfer, swap: Cell) -> Terms:
    source = swap.begin_parse().skip_bits(32)
    wanted, _refund, _excess = (cells.address_in(source) for _ in range(3))
    until, least = source.load_uint(64), source.load_ref().begin_parse().load_coins()
    if swap != cells.stonfi_swap(wanted, least, chain.address, until) or transfer.response != chain.address:
        raise RefusedError(cells.NOT_OURS)
    router = transfer.recipient
    if transfer.kind == "stonfi":
        router, master = await _owner_and_master(chain, transfer.destination)
        if master != PTON:
            raise RefusedError(f"{chain.show(transfer.destination)} is not where STON.fi takes TON.")
    _pinned(chain, router)
    owner, master = await _owner_and_master(chain, wanted)
    if owner != router:
        raise RefusedError(f"This swap asks for what {chain.show(wanted)} holds, which is not the router's.")
    return Terms(NAME, [(await assets.asset(chain, None if master == PTON else master), least)], until)


async def search(chain: Chain, what: str, limit: int, **asked: Any) -> list[dict[str, Any]]:
    """`what` is asset or pool. The whole lists are too large to ask for."""
    return list((await chain.ask("POST", API / f"{what}s/query", asked | {"limit": limit}))[f"{what}_list"][:limit])


async def _owner_and_master(chain: Chain, wallet: Address) -> tuple[Address, Address]:
    _, owner, master, *_ = await chain.get(wallet, "get_wallet_data", gives=(int, Address, Address))
    if await assets.jetton_wallet(chain, master, owner) != wallet:
        raise RefusedError(f"{chain.show(wallet)} names a jetton whose master does not know it.")
    return owner, master


def _pinned(chain: Chain, router: Address) -> Address:
    if router not in ROUTERS:
        raise RefusedError(
            f"{chain.show(router)} is not a STON.fi v2 router that relayctl knows. Swap on DeDust, "
            f"or the owner can check it and add it to providers/ton/dex/{PINS.name}."
        )
    return router
