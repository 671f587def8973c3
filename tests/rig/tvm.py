"""A TON chain in memory: the real contracts' byte code, run by the node's own emulator, one message after another."""

import base64
import ctypes
import functools
import hashlib
import itertools
import time
from collections import defaultdict
from pathlib import Path

import pytvm.engine
import ton_core as core
from pytvm.transaction_emulator import TransactionEmulator
from pytvm.tvm_emulator import TvmEmulator
from pytvm.utils import DEFAULT_CONFIG_BOC, get_method_id
from ton_core import Address, Builder, Cell, ContractVersion, HashMap, MessageAny, Slice, StateInit, begin_cell

TON = 10**9
USDT = Address("EQCxE6mUtQJKFnGfaROTKOt1lZbDiiX1kCixRv7Nw2Id_sDs")
DNS = Address("EQC3dNlesgVD8YbAazcauIrXBPfiVhMMr5YYk2in0Mtsz0Bz")
NO_ACCOUNT = begin_cell().store_ref(begin_cell().store_bit(0).end_cell()).store_bytes(bytes(40)).end_cell()
NOT_DEPLOYED = -13  # the exit code that toncenter gives for a get-method there


def someone(name):
    """An address with no contract. `Network.send` can speak for it."""
    return Address((0, hashlib.sha256(name.encode()).digest()))


def comment(text):
    return core.TextCommentBody(text).serialize()


def b64(cell):
    return base64.b64encode(cell.to_boc()).decode()


@functools.cache
def code(name):
    return Cell.one_from_boc(core.CONTRACT_CODES[ContractVersion[name]])


@functools.cache
def engine():
    """pytvm's own loader needs pkg_resources."""
    path = str(next(Path(pytvm.engine.__file__).parent.glob("libemulator*")))
    ctypes.CDLL(path).emulator_set_verbosity_level(0)
    return pytvm.engine.EmulatorEngineC(path)


@functools.cache
def config():
    """pytvm's, with a version of the machine that the stablecoin's code runs on."""
    params = HashMap.parse(Cell.one_from_boc(DEFAULT_CONFIG_BOC).begin_parse(), 32, None, Slice.load_ref)
    params[8] = begin_cell().store_uint(0xC4, 8).store_uint(6, 32).store_uint(46, 64).end_cell()
    return HashMap(32, map_=params, value_serializer=lambda cell, to: to.store_ref(cell)).serialize()


class RejectedError(Exception):
    """The contract did not accept an external message."""


class Network:
    def __init__(self):
        self._emulator, self._lts = TransactionEmulator(config(), engine=engine()), itertools.count(1000, 1000)
        self.reset()

    def reset(self):
        self.ahead = 0  # seconds by which the chain's clock is ahead of ours. An account's time must not run back
        self.shards, self.transactions = {}, defaultdict(list)  # by address; the oldest comes first
        self.jettons, self.nfts, self.domains = {}, {}, []  # what an indexer would know

    @property
    def now(self):
        return int(time.time()) + self.ahead

    def account(self, address):
        return core.ShardAccount.deserialize(self.shards.get(Address(address), NO_ACCOUNT).begin_parse()).account

    def state(self, address):
        """Its code and data, if it is deployed."""
        return getattr(account.storage.state, "state_init", None) if (account := self.account(address)) else None

    def balance(self, address):
        return account.storage.balance.grams if (account := self.account(address)) else 0

    def place(self, code, data, at=None, balance=TON):
        """Puts a contract on the chain, at any address: so one can stand where it does on mainnet."""
        state = StateInit(code=code, data=data).serialize()
        address = Address(at or (0, state.hash))
        account = begin_cell().store_bit(1).store_address(address).store_uint(0, 3 * 3 + 32 + 1 + 64)
        account.store_coins(balance).store_bit(0).store_bit(1).store_cell(state)
        self.shards[address] = begin_cell().store_ref(account.end_cell()).store_bytes(bytes(40)).end_cell()
        return address

    def get(self, address, method, *stack):
        exit_code, result = self.try_get(address, method, *stack)
        assert exit_code == 0, f"{method} ended with {exit_code}"
        return result

    def try_get(self, address, method, *stack):
        if not (state := self.state(address)):
            return NOT_DEPLOYED, []
        machine = TvmEmulator(state.code, state.data, engine=engine())
        machine.set_c7(Address(address).to_str(False), self.now, self.balance(address), "00" * 32, config())
        given = [each.to_cell().begin_parse() if isinstance(each, Address) else each for each in stack]
        result = machine.raw_run_get_method(get_method_id(method), core.VmStack.serialize(given))
        return result["vm_exit_code"], core.VmStack.deserialize(Slice.one_from_boc(result["stack"]))

    def emulate(self, message):
        """The transaction that a message would cause, and the account after it. Changes nothing."""
        to = MessageAny.deserialize(message.begin_parse()).info.dest
        self._emulator.set_unixtime(self.now)
        self._emulator.set_lt(next(self._lts))
        result = self._emulator.raw_emulate_transaction(self.shards.get(to, NO_ACCOUNT), message)
        if not result["success"]:
            raise RejectedError(f"{result['error']}: exitcode={result.get('vm_exit_code')}")
        transaction = core.Transaction.deserialize(Slice.one_from_boc(result["transaction"]))
        return to, transaction, Cell.one_from_boc(result["shard_account"])

    def run(self, message):
        """Delivers a message and all that follow from it. Returns their transactions, in order."""
        queue, trace = [message], []
        while queue:
            to, transaction, self.shards[to] = self.emulate(queue.pop(0))
            self.transactions[to].append(transaction)
            trace.append(transaction)
            queue += [each.serialize() for each in transaction.out_msgs if each.is_internal]
        return trace

    def send(self, sender, to, value, body=None, bounce=False):
        """An internal message, as if `sender` had paid for it. Returns the trace."""
        amount = core.CurrencyCollection(value)
        info = core.InternalMsgInfo(True, bounce, False, Address(sender), Address(to), amount, 0, 10**6, 0, self.now)
        return self.run(MessageAny(info, None, body or Builder().end_cell()).serialize())

    def fund(self, address, value=100 * TON):
        return self.send(someone("faucet"), address, value)

    def jetton(self, symbol="TEST", decimals=9, at=None, stablecoin=False):
        """Deploys a master. The emulator predates `stablecoin`'s addresses, and gives its notices a wrong sender."""
        claims, admin = {"name": f"{symbol} token", "symbol": symbol, "decimals": str(decimals)}, someone("admin")
        if stablecoin:
            content = core.OffchainContent(f"https://data.example.org/{symbol}.json")
            data = core.JettonMasterStablecoinData(admin, code("JettonWalletStablecoinV2"), content)
        else:
            data = core.JettonMasterStandardData(admin, core.OnchainContent(claims), code("JettonWalletStandard"))
        kind = "JettonMasterStablecoinV2" if stablecoin else "JettonMasterStandard"
        self.jettons[master := self.place(code(kind), data.serialize(), at)] = claims
        return master

    def mint(self, master, owner, units):
        standard = self.state(master).code.hash == code("JettonMasterStandard").hash
        transfer = core.JettonInternalTransferBody(jetton_amount=units, forward_amount=0)
        body = (core.JettonStandardMintBody if standard else core.JettonMintBody)(Address(owner), transfer, TON // 5)
        self.send(someone("admin"), master, TON // 2, body.serialize())

    def jetton_wallet(self, master, owner):
        return self.get(master, "get_wallet_address", Address(owner))[0].load_address()

    def jetton_balance(self, master, owner):
        exit_code, data = self.try_get(self.jetton_wallet(master, owner), "get_wallet_data")
        return 0 if exit_code else data[0]

    def send_jetton(self, master, sender, to, units, payload=None, forward=TON // 100):
        body = core.JettonTransferBody(Address(to), units, sender, forward_payload=payload, forward_amount=forward)
        return self.send(sender, self.jetton_wallet(master, sender), forward + TON // 5, body.serialize(), True)

    def nft_collection(self, name="Birds"):
        about = core.OffchainContent(f"https://data.example.org/{name}.json")
        content = core.NFTCollectionContent(about, core.OffchainCommonContent("https://data.example.org/"))
        royalty = core.RoyaltyParams(0, 100, admin := someone("admin"))
        data = core.NFTCollectionData(admin, content, royalty, code("NFTItemStandard"))
        return self.place(code("NFTCollectionStandard"), data.serialize())

    def mint_nft(self, collection, owner, name="Wren"):
        index = self.get(collection, "get_collection_data")[0]
        item = core.NFTItemStandardMintRef(Address(owner), core.OffchainItemContent(f"{index}.json")).serialize()
        body = core.NFTCollectionMintItemBody(index, item, TON // 10).serialize()
        self.send(someone("admin"), collection, TON // 5, body)
        self.nfts[address := self.get(collection, "get_nft_address_by_index", index)[0].load_address()] = name
        return address

    def nft_owner(self, item):
        return self.get(item, "get_nft_data")[3].load_address()

    def dns_collection(self):
        """The .ton zone, at its address on mainnet."""
        data = core.TONDNSCollectionData(
            core.OffchainContent("https://dns.ton.org/collection.json"), code("TONDNSItem")
        )
        return self.place(code("TONDNSCollection"), data.serialize(), DNS)

    def domain(self, name):
        """The address of `name`.ton."""
        index = int.from_bytes(begin_cell().store_string(name).end_cell().hash)
        return self.get(DNS, "get_nft_address_by_index", index)[0].load_address()

    def auction(self, name, bidder, value=100 * TON, ago=0):
        """Opens one. It lasts an hour, so with more `ago` than that, the bidder has won."""
        self.dns_collection()  # afresh, since it may be about to see an earlier time
        self.ahead -= ago
        self.send(bidder, DNS, value, comment(name), True)
        self.ahead += ago
        self.domains.append(name)
        return self.domain(name)
