"""Jettons and NFTs: what is held, what they claim to be, and sending them."""

import contextlib
from typing import Any

from pydantic import Field
from ton_core import Address, JettonTransferBody, NFTTransferBody

from providers.table import Params
from providers.ton import assets, names
from providers.ton.assets import Asset
from providers.ton.chain import Chain, Message, NoSuchContractError
from providers.ton.params import AddressText, Token
from providers.ton.table import read, spend
from sidecar.errors import RefusedError
from sidecar.ton_message import raw

from .coins import Addressed, Payment, Whose

ATTACHED = 50_000_000  # pays the token's contracts, which send back the rest
MOST_JETTONS, LONGEST_CLAIM = 100, 300


class Jetton(Params):
    jetton_address: Token


class JettonPayment(Payment, Jetton):
    pass


class Owned(Whose):
    collection: AddressText | None = None
    limit: int = Field(50, ge=1, le=100)
    offset: int = Field(0, ge=0, le=10**6)


class Item(Params):
    nft_address: AddressText


class Gift(Addressed, Item):
    pass


@read
async def jetton_balances(chain: Chain, given: Whose) -> Any:
    """The jettons (tokens such as USDT) that this wallet holds, or another address. Known ones come first."""
    rows = []
    for each in (await chain.tonapi(f"/accounts/{raw(given.owner(chain))}/jettons"))["balances"]:
        asset = assets.claimed(chain, master := Address(each["jetton"]["address"]), each["jetton"]["decimals"])
        if units := int(each["balance"]):
            rows.append(_jetton(chain, master, asset, each["jetton"]) | {"balance": asset.amount(units)})
    return {"jettons": sorted(rows, key=lambda row: not row["known"])[:MOST_JETTONS], "total": len(rows)}


@read
async def jetton_info(chain: Chain, given: Jetton) -> Any:
    """A jetton's supply, admin, number of holders and metadata. Anyone can give a token any name or symbol."""
    _, master = await _named(chain, given)
    info = await chain.tonapi(f"/jettons/{raw(master)}")
    asset = assets.claimed(chain, master, info["metadata"].get("decimals", 9))
    return _jetton(chain, master, asset, info["metadata"], "description", "image") | {
        "supply": asset.amount(int(info["total_supply"])),
        "mintable": info["mintable"],
        "admin": _shown(chain, info.get("admin")),
        "holders": info["holders_count"],
        "tonapi_verification": info["verification"],
    }


@spend
async def jetton_send(chain: Chain, given: JettonPayment) -> Message:
    """Send a jetton, such as USDT, to an address or a .ton name. Use only an address that the user gave."""
    (asset, master), to = await _named(chain, given), await _holder(chain, given.to)
    units, wallet = asset.units(given.amount), await assets.jetton_wallet(chain, master)
    if (balance := await assets.jetton_balance(chain, wallet)) < units:
        raise RefusedError(f"The wallet holds only {asset.show(balance)}.")
    if to == master:
        raise RefusedError(f"{given.to} is the jetton's own contract, where it would be lost. Name a wallet.")
    return Message(wallet, ATTACHED, JettonTransferBody(to, units, chain.address, None, given.note()).serialize())


@read
async def nft_list(chain: Chain, given: Owned) -> Any:
    """The NFTs, .ton names among them, that this wallet owns, or another address."""
    only = {"collection": raw(chain.parse(given.collection))} if given.collection else {}
    path = f"/accounts/{raw(given.owner(chain))}/nfts"
    found = await chain.tonapi(path, limit=given.limit, offset=given.offset, indirect_ownership="true", **only)
    return [_nft(chain, each) for each in found["nft_items"]]


@read
async def nft_info(chain: Chain, given: Item) -> Any:
    """An NFT's owner, collection and metadata."""
    return _nft(chain, await chain.tonapi(f"/nfts/{raw(chain.parse(given.nft_address))}"), "description", "image")


@spend
async def nft_send(chain: Chain, given: Gift) -> Message:
    """Give an NFT of this wallet, or a .ton name by its NFT's address, to an address or a .ton name."""
    item, to = chain.parse(given.nft_address), await _holder(chain, given.to)
    if (await names.domain_at(chain, item) or await assets.nft(chain, item)).owner != chain.address:
        raise RefusedError(
            f"This wallet does not own {given.nft_address}. One that is on sale must be taken off first."
        )
    if to == item:
        raise RefusedError(f"{given.to} is the NFT itself, where it would be lost. Name a wallet.")
    return Message(item, ATTACHED, NFTTransferBody(to, chain.address, None, given.note()).serialize())


async def _named(chain: Chain, given: Jetton) -> tuple[Asset, Address]:
    if not (asset := await assets.asset(chain, given.jetton_address)).master:
        raise RefusedError("TON is not a jetton. Use the ton actions for it.")
    return asset, asset.master


async def _holder(chain: Chain, recipient: str) -> Address:
    """A token does not bounce from an owner who can never move it."""
    if (to := await names.address_of(chain, recipient)).wc:
        raise RefusedError(f"{recipient} is on the masterchain, where tokens cannot go.")
    with contextlib.suppress(NoSuchContractError):
        await chain.get(to, "get_wallet_data", gives=(int, Address, Address))
        raise RefusedError(f"{recipient} is a jetton's account, where a token would be lost. Name its owner's wallet.")
    return to


def _jetton(chain: Chain, master: Address, asset: Asset, metadata: dict[str, Any], *more: str) -> dict[str, Any]:
    claims = {"claims": _claims(metadata, "symbol", "name", "decimals", *more)} if more or not asset.known else {}
    return {"token": asset.name, "master": chain.show(master), "known": asset.known} | claims


def _nft(chain: Chain, item: dict[str, Any], *more: str) -> dict[str, Any]:
    collection = item.get("collection") or {}
    return {
        "address": _shown(chain, item),
        "owner": _shown(chain, item.get("owner"), bounceable=False),
        "collection": _shown(chain, collection),
        "on_sale": "sale" in item,
        "tonapi_trust": item.get("trust"),
        "claims": _claims(item["metadata"] | {"collection": collection.get("name")}, "name", "collection", *more),
    }


def _claims(metadata: dict[str, Any], *wanted: str) -> dict[str, str]:
    return {name: str(metadata[name])[:LONGEST_CLAIM] for name in wanted if metadata.get(name) is not None}


def _shown(chain: Chain, account: dict[str, Any] | None, bounceable: bool = True) -> str | None:
    return chain.show(Address(account["address"]), bounceable) if account else None
