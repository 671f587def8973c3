"""Finding, buying and pointing .ton names."""

from typing import Any

from pydantic import Field
from ton_core import Address, ChangeDNSRecordBody, DNSCategory, DNSRecordSite, DNSRecordWallet, TextCommentBody

from providers.table import Params
from providers.ton import names
from providers.ton.assets import TON
from providers.ton.chain import Chain, Message
from providers.ton.history import when
from providers.ton.params import AddressText, Amount, DomainName
from providers.ton.table import read, spend
from sidecar.errors import RefusedError

ATTACHED = 20_000_000  # for a change of a record. The name's contract keeps what is left


class Named(Params):
    domain: DomainName


class Bid(Named):
    amount: Amount


class Link(Named):
    wallet_address: AddressText | None = Field(None, description="Without it, this wallet")


class Site(Named):
    adnl_address: str = Field(pattern=r"^[0-9a-fA-F]{64}$", description="64 hex digits")


class Auctions(Params):
    limit: int = Field(20, ge=1, le=100)


@read
async def dns_check(chain: Chain, given: Named) -> Any:
    """Whether a .ton domain is available, in auction or owned, and the least bid in TON."""
    found = await names.domain(chain, given.domain)
    seen = {"domain": found.name, "status": found.status, "nft_address": chain.show(found.address)}
    if found.owner:
        return seen | {"owner": chain.show(found.owner, False)}
    if found.bidder:
        seen |= {"bid": TON.amount(found.bid), "bidder": chain.show(found.bidder, False), "ends": when(found.ends)}
    return seen | {"least_bid": TON.amount(found.least_bid)}


@read
async def dns_auctions(chain: Chain, given: Auctions) -> Any:
    """Running auctions of .ton domains, with the highest bid in TON. Those that end soonest come first."""
    running = sorted((await chain.tonapi("/dns/auctions", tld="ton"))["data"] or (), key=lambda each: each["date"])
    shown = [
        {"domain": each["domain"], "bid": TON.amount(each["price"]), "bids": each["bids"], "ends": when(each["date"])}
        for each in running[: given.limit]
    ]
    return {"auctions": shown, "total": len(running)}


@read
async def dns_resolve(chain: Chain, given: Named) -> Any:
    """The wallet and the TON Site that a .ton domain points to. Its owner may be somebody else."""
    wallet, site = [await names.record(chain, given.domain, each) for each in (DNSCategory.WALLET, DNSCategory.SITE)]
    shown = chain.show(wallet, False) if isinstance(wallet, Address) else None
    return {"domain": f"{given.domain}.ton", "wallet": shown, "site": site}


@spend
async def dns_start_auction(chain: Chain, given: Bid) -> Message:
    """Open the auction of an available .ton domain with a first bid in TON. It comes back if it is outbid."""
    _, value = await _bid(chain, given, "available")
    return Message(names.zone(chain), value, TextCommentBody(given.domain).serialize())


@spend
async def dns_bid(chain: Chain, given: Bid) -> Message:
    """Bid TON in the running auction of a .ton domain: at least 5% over the highest bid."""
    return Message(*await _bid(chain, given, "in auction"))


@spend
async def dns_link(chain: Chain, given: Link) -> Message:
    """Point a .ton domain of this wallet to a wallet, so that payments to the name go there."""
    wallet = chain.parse(given.wallet_address) if given.wallet_address else chain.address
    return await _change(chain, given, ChangeDNSRecordBody(DNSCategory.WALLET, DNSRecordWallet(wallet)))


@spend
async def dns_unlink(chain: Chain, given: Named) -> Message:
    """Remove the link from a .ton domain of this wallet to a wallet. The domain stays ours."""
    return await _change(chain, given, ChangeDNSRecordBody(DNSCategory.WALLET))


@spend
async def dns_set_site(chain: Chain, given: Site) -> Message:
    """Point a .ton domain of this wallet to a TON Site, by its ADNL address."""
    site = DNSRecordSite(bytes.fromhex(given.adnl_address))
    return await _change(chain, given, ChangeDNSRecordBody(DNSCategory.SITE, site))


async def _bid(chain: Chain, given: Bid, status: str) -> tuple[Address, int]:
    value, found = TON.units(given.amount), await names.domain(chain, given.domain)
    if found.status != status:
        instead = {"available": "Use start_auction.", "in auction": "Use bid.", "owned": "Only its owner can sell it."}
        raise RefusedError(f"{found.name} is {found.status}. {instead[found.status]}")
    if value < found.least_bid:
        raise RefusedError(f"The least bid for {found.name} is {TON.show(found.least_bid)}.")
    return found.address, value


async def _change(chain: Chain, given: Named, body: ChangeDNSRecordBody) -> Message:
    if (found := await names.domain(chain, given.domain)).owner != chain.address:
        raise RefusedError(f"This wallet does not own {found.name}, which is {found.status}. See dns check.")
    return Message(found.address, ATTACHED, body.serialize())
