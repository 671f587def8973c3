"""DeDust's vaults and pools. No API has a say: addresses come from the pinned factory, and quotes from the pools."""

import contextlib
import itertools
from dataclasses import dataclass
from decimal import Decimal

from ton_core import Address, Cell

from providers.ton import assets
from providers.ton.chain import Chain, Message, NoSuchContractError
from sidecar.errors import RefusedError
from sidecar.ton_message import Transfer

from . import cells
from .order import MILLI, Order, Quote, Terms, deadline

NAME, FACTORY = "DeDust", Address("EQBfBWT7X2BHg9tXAxzhz2aKiNTU1tpt5NsiK0uSDW_YAJ67")
KINDS = ("volatile", "stable")  # the factory takes the index
BASE_GAS, POOL_GAS, TRANSFER_GAS = 150 * MILLI, 100 * MILLI, 50 * MILLI  # attached; what is left comes back
BURNT = 50 * MILLI  # for each pool. A guess, which only the choice of route rests on
Master = Address | None


@dataclass(frozen=True)
class Hop:
    pool: Address
    kind: str
    given: Master
    out: int


async def quote(chain: Chain, order: Order) -> Quote:
    given, wanted = order.given.master, order.wanted.master
    routes = [await _route(chain, order.units, kind, given, wanted) for kind in KINDS]
    if given and wanted:
        routes.append(await _route(chain, order.units, KINDS[0], given, None, wanted))
    if not (hops := max(routes, key=lambda each: each[-1].out if each else 0)):
        raise RefusedError(f"No pool gives any {order.wanted.name} for that much {order.given.name}.")
    doubled = 2 * order.units
    for hop in hops:
        doubled = await _estimate(chain, hop.pool, hop.given, doubled)
    # How much worse twice the amount fares. In a volatile pool, that is how much this amount moves the price.
    impact = max(Decimal(200 * hops[-1].out) / max(doubled, 1) - 100, Decimal(0))
    # The first pool gets a limit too: if the second refuses, what the first gave is paid out.
    steps = [(hop.pool, order.least(hop.out)) for hop in hops]
    route = "two pools, through TON" if hops[1:] else f"one {hops[0].kind} pool"
    return Quote(NAME, route, hops[-1].out, impact, BURNT * len(hops), lambda: build(chain, order, steps, deadline()))


async def build(chain: Chain, order: Order, steps: list[cells.Step], until: int) -> Message:
    vault, gas = await _vault(chain, order.given.master), BASE_GAS + POOL_GAS * len(steps)
    if not order.given.master:
        return Message(vault, order.units + gas, cells.dedust_swap(steps, chain.address, until, order.units))
    body = cells.jetton_in(order.units, vault, chain.address, gas, cells.dedust_swap(steps, chain.address, until))
    return Message(await assets.jetton_wallet(chain, order.given.master), gas + TRANSFER_GAS, body)


async def terms(chain: Chain, transfer: Transfer, swap: Cell) -> Terms:
    nanotons = transfer.amount if transfer.kind == "dedust" else None
    source = swap.begin_parse().skip_bits(0 if nanotons is not None else 32)
    steps, until = cells.dedust_steps(source), source.load_ref().begin_parse().load_uint(32)
    if (swap if nanotons is None else transfer.body) != cells.dedust_swap(steps, chain.address, until, nanotons):
        raise RefusedError(cells.NOT_OURS)
    held = (await assets.held_in(chain, transfer.destination)).master if nanotons is None else None
    if transfer.recipient != await _vault(chain, held):
        raise RefusedError(f"{chain.show(transfer.recipient)} is not DeDust's vault for what is sent.")
    least = []
    for pool, units in steps:
        pair, stable = await pair_in(chain, pool), (await chain.get(pool, "is_stable", gives=(int,)))[0]
        if held not in pair or pool != await pool_of(chain, KINDS[bool(stable)], *pair):
            raise RefusedError(f"{chain.show(pool)} is not a DeDust pool for what is sent.")
        held = pair[pair[0] == held]
        least.append((await assets.asset(chain, held), units))
    return Terms(NAME, least, until)


async def pool_of(chain: Chain, kind: str, *pair: Master) -> Address:
    """Where it would be. It need not exist."""
    stack = (KINDS.index(kind), *map(cells.dedust_asset, pair))
    return Address((await chain.get(FACTORY, "get_pool_address", *stack, gives=(Address,)))[0])


async def pair_in(chain: Chain, pool: Address) -> list[Master]:
    return list(map(cells.dedust_master, (await chain.get(pool, "get_assets", gives=(Cell, Cell)))[:2]))


async def _vault(chain: Chain, master: Master) -> Address:
    return Address((await chain.get(FACTORY, "get_vault_address", cells.dedust_asset(master), gives=(Address,)))[0])


async def _route(chain: Chain, units: int, kind: str, *through: Master) -> list[Hop]:
    hops = []
    for given, wanted in itertools.pairwise(through):
        if not (units := await _estimate(chain, pool := await pool_of(chain, kind, given, wanted), given, units)):
            return []
        hops.append(Hop(pool, kind, given, units))
    return hops


async def _estimate(chain: Chain, pool: Address, given: Master, units: int) -> int:
    with contextlib.suppress(NoSuchContractError):
        found = await chain.get(pool, "estimate_swap_out", cells.dedust_asset(given), units, gives=(Cell, int))
        return int(found[1])
    return 0
