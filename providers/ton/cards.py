"""A spend as its owner reads it: worded from the message to be signed and from the chain, never from parameters."""

from ton_core import Address, ContractState, DNSCategory, DNSPrefix

from sidecar.errors import RefusedError
from sidecar.ton_message import Transfer, raw

from . import assets, history, names, swaps
from .assets import TON
from .chain import Chain

NETWORK_FEE, REMEMBERED = 10_000_000, 100  # a round figure for the wallet's own work; transactions
RECORDS = {DNSCategory.WALLET.value: DNSPrefix.WALLET, DNSCategory.SITE.value: DNSPrefix.SITE}
Worded = tuple[str, list[str]]


async def card(chain: Chain, transfer: Transfer) -> tuple[str, str]:
    """Its title and text. A message that cannot be put into words is refused."""
    word = {"ton": _coins, "jetton": _jettons, "nft": _nft, "dns": _record}.get(transfer.kind, _swap)
    title, lines = await word(chain, transfer)
    if transfer.comment:
        lines.append(f"Comment: {transfer.comment!r}")  # which escapes line breaks and all that is invisible
    if transfer.response not in (None, chain.address):
        lines.append(f"Warning: what is left over goes to {chain.show(transfer.response)}, not to this wallet.")
    attached = transfer.value - (transfer.amount if transfer.kind in ("stonfi", "dedust") else 0)
    fees = "" if transfer.kind == "ton" else f"up to {TON.show(attached)} attached, and "
    lines.append(f"Fees: {fees}about {TON.show(NETWORK_FEE)} for the network")
    return title, "\n".join([*lines, f"Network: {'testnet' if chain.testnet else 'mainnet'}"])


async def _coins(chain: Chain, transfer: Transfer) -> Worded:
    amount, to = TON.show(transfer.value), transfer.destination
    if to == names.zone(chain):
        _require_bounce(transfer)
        name = (await names.domain(chain, transfer.comment or "")).name
        return f"Open an auction for {name}", [f"Opening bid: {amount}", f"To: {chain.show(to)}, the .ton registry"]
    deployed = (await chain.info(to)).state == ContractState.ACTIVE
    if deployed and (domain := await names.domain_at(chain, to)):
        if not domain.bidder:
            raise RefusedError(f"That is the contract of {domain.name}, which is not in auction. Pay its name instead.")
        _require_bounce(transfer)
        lines = [f"Bid: {amount}", f"Highest so far: {TON.show(domain.bid)}"]
        return f"Bid on {domain.name}", [*lines, f"To: {chain.show(to)}, the name's contract"]
    lines = [f"Amount: {amount}", *await _recipient(chain, to, transfer.bounce)]
    if not deployed:
        fate = "The TON will come back." if transfer.bounce else "If it is a wrong one, the TON is lost."
        lines.append(f"No wallet is active at this address yet. {fate}")
    return f"Send {amount}", lines


async def _jettons(chain: Chain, transfer: Transfer) -> Worded:
    if transfer.payload and transfer.comment is None:
        return await _swap(chain, transfer)
    asset = await assets.held_in(chain, transfer.destination)
    lines = [f"Amount: {asset.show(transfer.amount)}"]
    if asset.known and asset.master:
        lines.append(f"Token: {chain.show(asset.master)}")
    title = f"Send {asset.show(transfer.amount) if asset.known else 'an unknown token'}"
    return title, lines + await _recipient(chain, transfer.recipient) + _forwarded(transfer)


async def _nft(chain: Chain, transfer: Transfer) -> Worded:
    if transfer.payload and transfer.comment is None:
        raise RefusedError("The wallet sends an NFT with a comment or with nothing, but not with other data.")
    item = transfer.destination
    domain, collection = await names.domain_at(chain, item), (await assets.nft(chain, item)).collection
    lines = [f"NFT: {chain.show(item)}", f"Collection: {chain.show(collection) if collection else 'none confirms it'}"]
    title = f"Give away {domain.name}" if domain else "Send an NFT"
    return title, lines + await _recipient(chain, transfer.recipient) + _forwarded(transfer)


async def _record(chain: Chain, transfer: Transfer) -> Worded:
    domain, kind = await names.domain_at(chain, transfer.destination), RECORDS.get(transfer.record_key)
    prefix, value = names.read_record(transfer.record) if transfer.record else (kind, "")
    if not domain or not kind or prefix != kind or value is None:
        raise RefusedError("The wallet changes only the wallet and the site of a .ton name.")
    lines = [f"Name: {domain.name}, at {chain.show(domain.address)}"]
    if isinstance(value, Address):
        whose = "this wallet" if value == chain.address else "NOT this wallet"
        return f"Link {domain.name}", [*lines, f"Payments to it will go to: {chain.show(value, False)} ({whose})"]
    if value:
        return f"Set the site of {domain.name}", [*lines, f"ADNL address: {value}"]
    return f"Unlink the {kind.name.lower()} of {domain.name}", lines


async def _swap(chain: Chain, transfer: Transfer) -> Worded:
    asset = await assets.held_in(chain, transfer.destination) if transfer.kind == "jetton" else TON
    if not (lines := await swaps.lines(chain, transfer, asset)):
        raise RefusedError("The message carries data that is neither a comment nor a swap at a known exchange.")
    title = f"Swap {asset.show(transfer.amount) if asset.known else 'an unknown token'}"
    return title, [f"You pay: {asset.show(transfer.amount)}", *lines]


async def _recipient(chain: Chain, to: Address, bounceable: bool = False) -> list[str]:
    lines = [f"To: {chain.show(to, bounceable)}"]
    if to == chain.address:
        return [*lines, "That is this wallet itself."]
    if name := await names.name_of(chain, to):
        lines.append(f"{name} points there, as anybody's name may.")
    # Only what we sent counts: a look-alike address can put itself into the history by sending dust.
    if raw(to) in chain.wallet["recipients"] or any(
        each.other == to and each.kind != "bounce"
        for done in await chain.transactions(chain.address, REMEMBERED)
        for each in history.sent(done)
    ):
        return [*lines, "This wallet has sent to it before."]
    return [*lines, f"NEW recipient: nothing went to it in this wallet's last {REMEMBERED} transactions."]


def _require_bounce(bid: Transfer) -> None:
    if not bid.bounce:
        raise RefusedError("That is a bid, and sent this way it is lost if it is refused. Use the dns actions.")


def _forwarded(transfer: Transfer) -> list[str]:
    """One nanoton is customary: it makes the recipient's wallet hear of the transfer."""
    more = transfer.forward_amount > 1
    return [f"The recipient also gets {TON.show(transfer.forward_amount)} of what is attached."] * more
