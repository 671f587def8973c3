"""What a token is. Anyone can name one USDT, so only its master's address counts."""

import contextlib
import re
from dataclasses import dataclass

from ton_core import Address

from sidecar.errors import RefusedError
from sidecar.ton_amounts import TON_DECIMALS, from_units, to_units
from sidecar.ton_message import raw

from .chain import ADDRESS, Chain, NoSuchContractError

NATIVE = Address((0, bytes(32)))  # how the exchanges write TON itself
PINNED = {  # on mainnet
    "EQCxE6mUtQJKFnGfaROTKOt1lZbDiiX1kCixRv7Nw2Id_sDs": ("USDT", 6),
    "EQAvlWFDxGF2lXm67y4yzC17wYKD9A0guwPkMs1gOsM__NOT": ("NOT", 9),
    "EQCvxJy4eG8hyHBFsZ7eePxrRsUQSFE_jpptRAYBmcG_DOGS": ("DOGS", 9),
    "EQA2kCVNwVsil2EM2mB0SkXytxCqQjS4mttjDpnXmwG9T6bO": ("STON", 9),
}


@dataclass(frozen=True)
class Asset:
    master: Address | None  # none for TON
    name: str  # a symbol that we vouch for, or "unknown token MASTER"
    decimals: int
    known: bool = True  # if not, the decimals are the token's own claim

    def units(self, amount: str) -> int:
        if not (units := to_units(amount, self.decimals)):
            raise RefusedError("The amount must be more than zero.")
        return units

    def amount(self, units: int) -> str:
        return from_units(units, self.decimals)

    def show(self, units: int) -> str:
        if self.known:
            return f"{self.amount(units)} {self.name}"
        return f"{self.amount(units)} of {self.name} ({units} units; {self.decimals} decimals is its own claim)"


@dataclass(frozen=True)
class Nft:
    owner: Address | None
    collection: Address | None  # only if that agrees


TON = Asset(None, "TON", TON_DECIMALS)


def known(chain: Chain) -> dict[Address, Asset]:
    """The pinned jettons and the owner's, by master. A symbol that is taken already names nothing else."""
    listed = [] if chain.testnet else list(PINNED.items())
    listed += [(master, (each["symbol"], each["decimals"])) for master, each in chain.wallet["assets"].items()]
    found: dict[Address, Asset] = {}
    for master, (symbol, decimals) in listed:
        if folded(symbol) not in {folded(each.name) for each in (TON, *found.values())}:
            found.setdefault(Address(master), Asset(Address(master), symbol, decimals))
    return found


def claimed(chain: Chain, master: Address, decimals: object) -> Asset:
    """For a jetton whose metadata is at hand."""
    if found := known(chain).get(master):
        return found
    sane = re.fullmatch(r"[0-9]{1,2}", str(decimals))  # otherwise it is counted in its smallest units
    return Asset(master, f"unknown token {chain.show(master)}", int(sane[0]) if sane else 0, known=False)


async def asset(chain: Chain, master: Address | str | None) -> Asset:
    """Takes a `Token` parameter too."""
    if isinstance(master, str) and not ADDRESS.fullmatch(master):
        symbols = {folded(each.name): each for each in (*known(chain).values(), TON)}
        if folded(master) not in symbols:
            raise RefusedError(f"{master[:70]!r} is none of {', '.join(symbols)}. Name it by its master's address.")
        return symbols[folded(master)]
    address = Address(chain.parse(master)) if isinstance(master, str) else master
    if address is None or address == NATIVE:
        return TON
    if found := known(chain).get(address):
        return found
    metadata = (await chain.tonapi(f"/jettons/{raw(address)}"))["metadata"]
    return claimed(chain, address, metadata.get("decimals", TON_DECIMALS))


async def jetton_wallet(chain: Chain, master: Address, owner: Address | None = None) -> Address:
    """The contract that holds our jettons of this kind, or `owner`'s."""
    return Address((await chain.get(master, "get_wallet_address", owner or chain.address, gives=(Address,)))[0])


async def jetton_balance(chain: Chain, wallet: Address) -> int:
    try:
        return int((await chain.get(wallet, "get_wallet_data", gives=(int,)))[0])
    except NoSuchContractError:  # it is deployed with the first jettons that arrive
        return 0


async def held_in(chain: Chain, wallet: Address) -> Asset:
    """Any contract can name USDT as its master, so the master must name it in turn, as ours."""
    master = (await chain.get(wallet, "get_wallet_data", gives=(int, Address, Address)))[2]
    if await jetton_wallet(chain, master) != wallet:
        raise RefusedError(f"{chain.show(wallet)} is not this wallet's account of the jetton that it names.")
    return await asset(chain, master)


async def nft(chain: Chain, item: Address) -> Nft:
    _, index, collection, owner, *_ = await chain.get(item, "get_nft_data", gives=(int, int, object, object))
    confirmed = False
    with contextlib.suppress(NoSuchContractError):
        if isinstance(collection, Address):
            confirmed = await chain.get(collection, "get_nft_address_by_index", index) == [item]
    return Nft(owner if isinstance(owner, Address) else None, collection if confirmed else None)


def folded(symbol: str) -> str:
    return symbol.upper().replace("₮", "T")  # Tether writes its own so
