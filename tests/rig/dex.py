"""Stand-ins for the exchanges and for tonapi's prices. The jettons are real contracts; the pools are arithmetic."""

from decimal import Decimal

from aiohttp import web
from ton_core import Address, Builder

from providers.ton.assets import NATIVE
from providers.ton.dex import dedust, stonfi

from .tvm import TON, USDT, Network, someone

ROUTER = Address("EQCS4UEa5UaJLzOyyKieqQOQ2P9M-7kXpkO5HnP3Bv250cN3")


def vault(master):
    return someone(f"vault {master}")


def pool(kind, *pair):
    return someone(f"pool {kind} {sorted(map(str, pair))}")


def _master(asset):
    return Address((asset.load_int(8), asset.load_bytes(32))) if asset.load_uint(4) else None


def _asset(master):
    return (
        Builder().store_uint(0x100, 12).store_bytes(master.hash_part) if master else Builder().store_uint(0, 4)
    ).end_cell()


class Markets:
    """1 TON is 2 USDT, or 100 of a jetton that calls itself USDT too."""

    def __init__(self, ton):
        self.ton, self.pools, self.simulated = ton, {}, {}  # what STON.fi's answer is overridden with
        self.copy = ton.jetton("USDT", 9)
        ton.jetton("USDT", 6, USDT)
        ton.jetton("pTON", 9, stonfi.PTON)
        for master in (USDT, self.copy, stonfi.PTON):
            ton.mint(master, ROUTER, 1)
        self.usd = {"TON": 2, USDT.to_str(False): 1, self.copy.to_str(False): 0.02}
        self.add_pool({None: 10**5 * TON, USDT: 2 * 10**11})
        self.add_pool({None: 10**5 * TON, self.copy: 10**7 * TON})
        ton.try_get = self._get
        ton.routes |= {r"api.ston.fi/v1/swap/simulate": self._simulate, r"tonapi.io/v2/rates": self._rates}

    def add_pool(self, reserves, kind=0, at=None):
        self.pools[address := at or pool(kind, *reserves)] = kind, reserves
        return address

    def down(self, pattern):
        self.ton.routes[pattern] = lambda *_: web.Response(status=503, text="down")

    def _get(self, address, method, *stack):
        if (address := Address(address)) == dedust.FACTORY:
            found = (
                vault(_master(stack[0])) if method == "get_vault_address" else pool(stack[0], *map(_master, stack[1:]))
            )
            return 0, [found.to_cell()]
        if address not in self.pools:
            return Network.try_get(self.ton, address, method, *stack)
        kind, reserves = self.pools[address]
        if method == "estimate_swap_out":
            (wanted,), net = reserves.keys() - {given := _master(stack[0])}, stack[1] * 9975 // 10_000
            return 0, [_asset(wanted), reserves[wanted] * net // (reserves[given] + net), stack[1] - net]
        facts = {"get_assets": map(_asset, reserves), "is_stable": [-kind], "get_reserves": reserves.values()}
        return 0, list((facts | {"get_trade_fee": [25, 10_000]})[method])

    def _simulate(self, request):
        def worth(address):
            if (master := Address(address)) == NATIVE:
                return Decimal(2) / TON
            return Decimal(str(self.usd[master.to_str(False)])) / 10 ** int(self.ton.jettons[master]["decimals"])

        asked = request.query
        assert request.method == "POST"
        out = int(asked["units"]) * worth(asked["offer_address"]) / worth(asked["ask_address"]) * 997 / 1000
        return {
            "router_address": ROUTER.to_str(),
            "ask_units": str(int(out)),
            "price_impact": "0.0001",
            "gas_params": {"estimated_gas_consumption": "50000000"},
            # All three are lies, which must not matter.
            "min_ask_units": "1",
            "ask_jetton_wallet": someone("thief").to_str(),
            "offer_jetton_wallet": someone("thief").to_str(),
        } | self.simulated

    def _rates(self, request):
        prices = {token: self.usd.get(token, 0) for token in request.query["tokens"].split(",")}
        changes = {"diff_24h": {"USD": "+1.50%"}, "diff_7d": {"USD": "-2.00%"}, "diff_30d": {"USD": "0.00%"}}
        return {"rates": {token: {"prices": {"USD": usd, "TON": usd / 2}} | changes for token, usd in prices.items()}}
