"""TON DNS, read from its contracts."""

import contextlib
import re
import time
from dataclasses import dataclass

from ton_core import Address, Cell, DNSCategory, DNSPrefix, begin_cell, encode_dns_name

from sidecar.errors import PlainError, RefusedError
from sidecar.ton_message import raw

from .chain import Chain, NoSuchContractError

MAINNET_ZONE = Address("EQC3dNlesgVD8YbAazcauIrXBPfiVhMMr5YYk2in0Mtsz0Bz")
TESTNET_ZONE = Address("EQDjPtM6QusgMgWfl9kMcG-EALslbTITnKcH8VZK1pnH3UZA")
LABEL = r"[a-z0-9][a-z0-9-]{2,124}[a-z0-9]"
OPENING_BIDS = {4: 100, 5: 50, 6: 40, 7: 30, 8: 20, 9: 10, 10: 5}  # in TON, by length. A longer name costs 1
MOST_RESOLVERS, MOST_NAMES, PLAIN_ADDRESS = 5, 2, 0b100


@dataclass(frozen=True)
class Domain:
    name: str  # with .ton
    address: Address
    least_bid: int
    owner: Address | None = None
    bidder: Address | None = None  # while its auction runs, as are the next two
    bid: int = 0
    ends: int = 0

    @property
    def status(self) -> str:
        return "in auction" if self.bidder else "owned" if self.owner else "available"


def zone(chain: Chain) -> Address:
    return TESTNET_ZONE if chain.testnet else MAINNET_ZONE


async def domain(chain: Chain, label: str) -> Domain:
    if not re.fullmatch(LABEL, label):
        raise RefusedError("A .ton name has 4 to 126 of a-z, 0-9 and hyphens, and no hyphen at either end.")
    name, index = f"{label}.ton", int.from_bytes(begin_cell().store_string(label).end_cell().hash)
    address = (await chain.get(zone(chain), "get_nft_address_by_index", index, gives=(Address,)))[0]
    try:
        bidder, bid, ends = await chain.get(address, "get_auction_info", gives=(object, int, int))
    except NoSuchContractError:
        return Domain(name, address, OPENING_BIDS.get(len(label), 1) * 10**9)
    if ends >= time.time():
        return Domain(name, address, bid * 105 // 100, None, bidder, bid, ends)
    # The contract writes the winner down as its owner only at the next message that it gets.
    return Domain(name, address, 0, bidder if ends else (await chain.get(address, "get_nft_data"))[3])


async def domain_at(chain: Chain, address: Address) -> Domain | None:
    """Only if the zone agrees that the name lives there."""
    with contextlib.suppress(NoSuchContractError):
        text = (await chain.get(address, "get_domain", gives=(Cell,)))[0].begin_parse()
        label = text.load_bytes(text.remaining_bits // 8).decode(errors="replace")
        if re.fullmatch(LABEL, label) and (found := await domain(chain, label)).address == address:
            return found
    return None


async def record(chain: Chain, name: str, category: DNSCategory) -> Address | str | None:
    """A name's wallet or site. A subdomain's resolver is anybody's code, so tonutils' unbounded walk will not do."""
    if len(name := name.lower().removesuffix(".ton")) > 126 or not re.fullmatch(rf"([a-z0-9_-]+\.)*{LABEL}", name):
        raise RefusedError(f"{name[:70]!r} is not a .ton name, which has 4 to 126 of a-z, 0-9 and hyphens.")
    resolver, rest = zone(chain), encode_dns_name(name)
    with contextlib.suppress(NoSuchContractError):
        for _ in range(MOST_RESOLVERS):
            asked = begin_cell().store_bytes(rest).to_slice()
            bits, cell, *_ = await chain.get(resolver, "dnsresolve", asked, category.value, gives=(int, Cell))
            prefix, value = read_record(cell)
            if bits == 8 * len(rest):
                return value if prefix == DNSPrefix[category.name] else None
            if prefix != DNSPrefix.DNS_NEXT_RESOLVER or not isinstance(value, Address) or not 0 < bits < 8 * len(rest):
                break
            resolver, rest = value, rest[bits // 8 :]
    return None


def read_record(cell: Cell) -> tuple[int, Address | str | None]:
    """Its prefix, and an address or a site's ADNL address in hex."""
    body = cell.begin_parse()
    prefix = body.load_uint(16) if body.remaining_bits >= 16 + 256 else 0
    if prefix == DNSPrefix.SITE:
        return prefix, body.load_bytes(32).hex()
    if prefix in (DNSPrefix.WALLET, DNSPrefix.DNS_NEXT_RESOLVER) and body.remaining_bits >= 267:
        return prefix, Address((body.load_int(8), body.load_bytes(32))) if body.load_uint(3) == PLAIN_ADDRESS else None
    return prefix, None


async def address_of(chain: Chain, recipient: str) -> Address:
    if not recipient.lower().endswith(".ton"):
        return chain.parse(recipient)
    if not isinstance(found := await record(chain, recipient, DNSCategory.WALLET), Address):
        raise RefusedError(f"{recipient} is not linked to a wallet. Ask for the address.")
    return found


async def name_of(chain: Chain, address: Address) -> str | None:
    """The indexer suggests, and the chain confirms. A card can do without, so no failure stops it."""
    with contextlib.suppress(PlainError):
        suggested = (await chain.tonapi(f"/accounts/{raw(address)}/dns/backresolve"))["domains"]
        for name in [each.lower() for each in suggested if each.endswith(".ton")][:MOST_NAMES]:
            if await record(chain, name, DNSCategory.WALLET) == address:
                return str(name)
    return None
