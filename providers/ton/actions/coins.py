"""The wallet's address, its TON, and anyone's history."""

from typing import Any

from pydantic import Field
from ton_core import Address, Cell, ContractState, TextCommentBody

from providers.table import Params
from providers.ton import assets, history, names
from providers.ton.assets import TON, Asset
from providers.ton.chain import Chain, Message
from providers.ton.params import AddressText, Amount, Comment, Nothing, Recipient
from providers.ton.table import read, spend
from sidecar.errors import RefusedError
from sidecar.ton_message import raw


class Whose(Params):
    address: AddressText | None = Field(None, description="Without it, this wallet")

    def owner(self, chain: Chain) -> Address:
        return chain.parse(self.address) if self.address else chain.address


class Addressed(Params):
    to: Recipient
    comment: Comment = ""

    def note(self) -> Cell | None:
        return TextCommentBody(self.comment).serialize() if self.comment else None


class Payment(Addressed):
    amount: Amount


class Latest(Params):
    limit: int = Field(10, ge=1, le=50)


class LatestOf(Latest):
    address: AddressText


@read
async def ton_get_address(chain: Chain, _: Nothing) -> Any:
    """This TON wallet's address, for receiving TON, jettons and NFTs."""
    return {"address": chain.show(chain.address, False), "network": "testnet" if chain.testnet else "mainnet"}


@read
async def ton_get_balance(chain: Chain, given: Whose) -> Any:
    """How much TON this wallet holds, or another address."""
    info = await chain.info(owner := given.owner(chain))
    return {"address": chain.show(owner, False), "balance": TON.amount(info.balance), "state": info.state.value}


@spend
async def ton_send(chain: Chain, given: Payment) -> Message:
    """Send TON to an address or a .ton name. Use only an address that the user gave: never guess one."""
    value, to = TON.units(given.amount), await names.address_of(chain, given.to)
    deployed = (await chain.info(to)).state == ContractState.ACTIVE
    if to.is_bounceable and not deployed:
        raise RefusedError(
            f"{given.to} is written as a contract's address, but none is active there, so the TON would bounce. "
            "If it is a new wallet, ask its owner for the form that starts with UQ (0Q on testnet)."
        )
    unflagged = ":" in given.to or "." in given.to  # a raw address, or a name
    return Message(to, value, given.note(), deployed if unflagged else to.is_bounceable)


@read
async def ton_my_transactions(chain: Chain, given: Latest) -> Any:
    """This wallet's latest transactions, newest first. To check that somebody has paid, use verify_payment."""
    return await _history(chain, chain.address, given.limit)


@read
async def ton_get_transactions(chain: Chain, given: LatestOf) -> Any:
    """The latest transactions of any TON address, newest first."""
    return await _history(chain, chain.parse(given.address), given.limit)


async def _history(chain: Chain, owner: Address, limit: int) -> list[dict[str, Any]]:
    found = [(each, history.received(each), history.sent(each)) for each in await chain.transactions(owner, limit)]
    jettons: dict[Address | None, Asset] = {}
    if any(each and each.kind == "jetton" for _, came, went in found for each in (came, *went)):
        for held in (await chain.tonapi(f"/accounts/{raw(owner)}/jettons"))["balances"]:
            asset = assets.claimed(chain, Address(held["jetton"]["address"]), held["jetton"]["decimals"])
            jettons[Address(held["wallet_address"]["address"])] = asset

    def view(moved: history.Movement, side: str) -> dict[str, Any]:
        seen = {"kind": moved.kind, side: moved.other and chain.show(moved.other, False), "comment": moved.comment}
        if moved.kind == "jetton":
            asset = jettons.get(moved.through)
            seen["amount"] = asset.show(moved.units) if asset else "unconfirmed: not a listed jetton of this address"
        elif moved.through:
            seen["nft"] = chain.show(moved.through)
        return {name: value for name, value in seen.items() if value} | {"ton": TON.amount(moved.value)}

    return [
        {"hash": each.cell.hash.hex(), "time": history.when(each.now), "fee": TON.amount(each.total_fees.grams)}
        | {"received": came and view(came, "from"), "sent": [view(moved, "to") for moved in went]}
        for each, came, went in found
    ]
