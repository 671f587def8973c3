"""Stand-ins for toncenter and tonapi over the emulated chain, and the TON sidecar with its vault, without a relay."""

import asyncio
import base64
import contextlib
import functools
import re
import sys
from dataclasses import dataclass, field
from types import SimpleNamespace

from aiohttp import web
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from ton_core import Address, Cell, Slice

from providers.ton.__main__ import main as sidecar_main
from relay.providers.client import Client
from relay.providers.registry import Provider
from sidecar import rpc, seals
from sidecar.contract import TON_HOSTS, Call, digest_of
from sidecar.home import Home
from sidecar.ton_message import raw
from vault import wallet_setup
from vault.keeper import WALLET, Keeper
from vault.wallet import LEDGER
from vault.wallet_limits import DEFAULTS

from .internet import open_internet
from .tvm import TON, Network, RejectedError, b64, config
from .world import ADMIN


@dataclass
class Hold:
    """One request, stopped before it is served or `after`."""

    after: bool
    dropped: bool
    reached: asyncio.Event = field(default_factory=asyncio.Event)
    released: asyncio.Event = field(default_factory=asyncio.Event)

    async def wait(self):
        self.reached.set()
        await self.released.wait()


class Ton(Network):
    """`routes` maps a pattern of host and path to a function of the request and the pattern's groups.

    It returns JSON or a response, and may be async. The last route that fits wins, and testnet is the same chain.
    """

    def reset(self):
        super().reset()
        self.seen, self.holds = [], {}  # the URLs asked for; by the last part of a path
        self.broadcast = []  # every external message that was posted
        self.stalled, self.pending = False, []  # while stalled, an accepted message waits for `include`
        self.routes = {
            r"toncenter.com/api/v2/(\w+)": self._toncenter,
            r"tonapi.io/v2/accounts/([^/]+)/jettons": self._jetton_balances,
            r"tonapi.io/v2/jettons/([^/]+)": self._jetton,
            r"tonapi.io/v2/accounts/([^/]+)/nfts": self._nfts,
            r"tonapi.io/v2/nfts/([^/]+)": lambda _, item: self._nft(Address(item)),
            r"tonapi.io/v2/accounts/([^/]+)/dns/backresolve": lambda *_: {
                "domains": [f"{n}.ton" for n in self.domains]
            },
            r"tonapi.io/v2/dns/auctions": self._auctions,
        }

    def serve_in(self, internet):
        internet.routes |= dict.fromkeys(TON_HOSTS, self._answer)
        return self

    def hold(self, method, after=False, dropped=False):
        """For the next such request: `await hold.reached.wait()`, then `hold.released.set()`."""
        self.holds[method] = Hold(after, dropped)
        return self.holds[method]

    def drop(self, method, after=True):
        """The next such request gets no answer. With `after` it has had its effect."""
        (hold := self.hold(method, after, dropped=True)).released.set()
        return hold

    def include(self):
        """Ends a stall. A message that has expired meanwhile, or whose turn has passed, is lost."""
        pending, self.pending, self.stalled = self.pending, [], False
        for message in pending:
            with contextlib.suppress(RejectedError):
                self.run(message)

    async def _answer(self, request):
        self.seen.append(request.url)
        await request.read()
        if (hold := self.holds.pop(request.url.name, None)) and not hold.after:
            await hold.wait()
        answer = None if hold and hold.dropped and not hold.after else await self._route(request)
        if hold and hold.after:
            await hold.wait()
        if hold and hold.dropped and request.transport:
            request.transport.abort()
        return answer if isinstance(answer, web.StreamResponse) else web.json_response(answer)

    async def _route(self, request):
        for pattern, serve in reversed(self.routes.items()):
            if found := re.fullmatch(pattern, request.host.removeprefix("testnet.") + request.path):
                answer = serve(request, *found.groups())
                return await answer if asyncio.iscoroutine(answer) else answer
        return _missing()

    async def _toncenter(self, request, method):
        given = await request.json() if request.method == "POST" else request.query
        try:
            return {"ok": True, "result": getattr(self, method)(**given)}
        except RejectedError as error:
            words = f"LITE_SERVER_UNKNOWN: cannot apply external message to current state : {error}"
            return web.json_response({"ok": False, "error": words, "code": 500}, status=500)

    # ruff: noqa: N802

    def getAddressInformation(self, address):
        state, last = self.state(address), self.transactions[Address(address)][-1:]
        return {
            "balance": str(self.balance(address)),
            "code": b64(state.code) if state else "",
            "data": b64(state.data) if state else "",
            "last_transaction_id": _id(last[0].lt, last[0].cell.hash) if last else _id(0, bytes(32)),
            "sync_utime": self.now,
            "state": "active" if state else "uninitialized",
        }

    def getTransactions(self, address, limit=10, lt=2**64, hash=None, to_lt=0, archival=None):  # noqa: A002
        found = [each for each in reversed(self.transactions[Address(address)]) if int(to_lt) < each.lt <= int(lt)]
        return [
            {"utime": each.now, "data": b64(each.cell), "transaction_id": _id(each.lt, each.cell.hash)}
            for each in found[: int(limit)]
        ]

    def getConfigAll(self):
        return {"config": {"bytes": b64(config())}}

    def runGetMethod(self, address, method, stack):
        read = {"num": lambda text: int(text, 0), "tvm.Cell": Cell.one_from_boc, "tvm.Slice": Slice.one_from_boc}
        exit_code, result = self.try_get(address, method, *(read[kind](value) for kind, value in stack))
        return {"exit_code": exit_code, "stack": list(map(_stack_entry, result))}

    def sendBoc(self, boc):
        self.broadcast.append(message := Cell.one_from_boc(boc))
        if self.stalled:
            self.emulate(message)
            self.pending.append(message)
        else:
            self.run(message)
        return {"@type": "ok"}

    def _jetton_balances(self, _, owner):
        return {
            "balances": [
                {
                    "balance": str(self.jetton_balance(master, owner)),
                    "wallet_address": _account(wallet),
                    "jetton": claims
                    | {"address": master.to_str(False), "decimals": int(claims["decimals"]), "verification": "none"},
                }
                for master, claims in self.jettons.items()
                if self.state(wallet := self.jetton_wallet(master, owner))
            ]
        }

    def _jetton(self, _, master):
        if not (claims := self.jettons.get(master := Address(master))):
            return _missing()
        supply, mintable, admin, *_ = self.get(master, "get_jetton_data")
        return {
            "mintable": bool(mintable),
            "total_supply": str(supply),
            "admin": _account(admin.load_address()),
            "metadata": claims | {"address": master.to_str(False)},
            "verification": "none",
            "holders_count": 1,
        }

    def _nfts(self, request, owner):
        owned = [self._nft(each) for each in self.nfts if self.nft_owner(each) == Address(owner)]
        return {"nft_items": owned[int(request.query.get("offset", 0)) :][: int(request.query.get("limit", 1000))]}

    def _nft(self, item):
        if item not in self.nfts:
            return _missing()
        _, index, collection, owner, _ = self.get(item, "get_nft_data")
        return {
            "address": item.to_str(False),
            "index": index,
            "owner": _account(owner.load_address()),
            "collection": {"address": collection.load_address().to_str(False), "name": "Birds", "description": ""},
            "verified": True,
            "metadata": {"name": self.nfts[item]},
            "trust": "none",
        }

    def _auctions(self, _):
        states = {name: self.get(self.domain(name), "get_auction_info") for name in self.domains}
        data = [
            {
                "domain": f"{name}.ton",
                "owner": bidder.load_address().to_str(False),
                "price": bid,
                "bids": 1,
                "date": end,
            }
            for name, (bidder, bid, end) in states.items()
            if end > self.now
        ]
        return {"data": data, "total": len(data)}


def _missing():
    return web.json_response({"error": "entity not found"}, status=404)


def _account(address):
    return {"address": address.to_str(False), "is_scam": False, "is_wallet": False}


def _id(lt, digest):
    return {"lt": str(lt), "hash": base64.b64encode(digest).decode()}


def _stack_entry(value):
    """toncenter writes a slice as a cell, and null as an empty list."""
    if value is None:
        return ["list", {"@type": "tvm.list", "elements": []}]
    if isinstance(value, int):
        return ["num", hex(value)]
    return ["cell", {"bytes": b64(value.to_cell() if isinstance(value, Slice) else value)}]


class Sidecar:
    """`call("ton_send", to=..., amount=...)` runs an action. A spend is approved as its owner would."""

    def __init__(self, home, ton, client):
        self.home, self.ton, self.client = home, ton, client
        self.keeper, self.totp_key = Keeper.open(home), Ed25519PrivateKey.generate()

    def reset(self, funds=100 * TON, testnet=False):
        """An empty chain, and the same wallet with no past, not yet deployed, and with wide limits."""
        self.ton.reset()
        wallet, wide = _wallet(self, testnet), {"each": 10**15, "day": 10**15}
        with self.keeper.store.edit() as entries:
            entries.pop(LEDGER, None)
            entries[WALLET] = wallet | {"limits": {name: each | wide for name, each in DEFAULTS.items()}}
        self.address = Address(wallet["address"])
        if funds:
            self.ton.fund(self.address, funds)
        return self

    def allow(self, master, symbol=None, units=10**30):
        """Gives a jetton a limit, as `relayctl ton limit` does."""
        claims, wallet = self.ton.jettons[master], self.ton.jetton_wallet(master, self.address)
        limit = {"symbol": symbol or claims["symbol"], "decimals": int(claims["decimals"]), "wallet": raw(wallet)}
        wallet_setup.set_limit(self.keeper, raw(master), limit | {"each": units, "day": units})

    async def card(self, name, /, **params):
        return (await self.client.prepare(_call(name, params))).card

    async def reply(self, name, /, **params):
        if card := await self.card(name, **params):
            return await self.approve(name, card)
        return await self.client.read(_call(name, params))

    async def approve(self, name, card):
        seal = seals.make(self.totp_key, ADMIN, digest_of(card.params))
        return await self.client.write(_call(name, card.params | {"seal": seal}))

    async def call(self, name, /, **params):
        return (await self.reply(name, **params)).data


@functools.cache
def _wallet(sidecar, testnet):
    """Deriving a key takes a second."""
    with sidecar.keeper.store.edit() as entries:
        entries.pop(WALLET, None)
    wallet_setup.install(sidecar.keeper, None, testnet, seals.sealer_of(sidecar.totp_key, ADMIN))
    return sidecar.keeper.store.entries()[WALLET]


def _call(name, params):
    return Call("test", "ton", *name.split("_", 1), params)


@contextlib.asynccontextmanager
async def open_sidecar(folder, monkeypatch):
    home, world = Home(folder), SimpleNamespace(scratch=folder, env={})
    async with open_internet(world) as internet, Client(home, Provider("ton")) as client:
        world.env |= {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring", "RELAY_HOME": str(folder)}
        for name, value in world.env.items():
            monkeypatch.setenv(name, value)
        vault = await asyncio.create_subprocess_exec(sys.executable, "-m", "vault")
        running = asyncio.create_task(sidecar_main(home))
        try:
            await rpc.Client(home.socket("vault", "sign"), patience=60).call("key")
            await rpc.Client(home.socket("ton", "health"), patience=60).call("problems")
            yield Sidecar(home, Ton().serve_in(internet), client)
        finally:
            running.cancel()
            await asyncio.wait([running])
            vault.kill()
            await vault.wait()
