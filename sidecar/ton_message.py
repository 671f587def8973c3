"""From the bytes that are to be signed to what they do. The vault's limits and the card both read this.

Only known shapes pass, and whole: a bit that is not understood here could move what no limit counts.
"""

from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from typing import Literal

from ton_core import Address, Cell, InternalMessage, MessageAny, Slice

from .errors import RefusedError

JETTON, NFT, DNS, STONFI_TON, DEDUST_TON = 0x0F8A7EA5, 0x5FCC3D14, 0x4EB1F0F9, 0x01F3835D, 0xEA06185D
LONGEST, MOST_CELLS, ORDINARY = 8192, 64, -1


@dataclass(frozen=True)
class Transfer:
    kind: Literal["ton", "jetton", "nft", "dns", "stonfi", "dedust"]  # the last two put TON into a swap
    destination: Address  # of the message: for a jetton our own wallet of it, and for an NFT or a domain the item
    value: int  # the nanotons that leave, whatever else does
    bounce: bool
    body: Cell
    recipient: Address  # who gets the jettons or the NFT. Otherwise the destination
    comment: str | None = None  # the body or the payload, if that is text
    amount: int = 0  # the jetton's units, or the nanotons that are swapped
    response: Address | None = None  # gets the TON that is left over, or STON.fi's refund
    forward_amount: int = 0
    payload: Cell | None = None  # what is forwarded. For DeDust, all that follows the amount
    record_key: int = 0
    record: Cell | None = None  # none deletes the DNS record


def encode(to: Address, value: int, body: Cell | None = None, bounce: bool = True) -> str:
    return b64encode(_message(to, value, body, bounce).to_boc()).decode()


def decode(text: str) -> Transfer:
    try:
        _require(len(text) <= LONGEST, "it is too long")
        cells = [Cell.one_from_boc(b64decode(text, validate=True))]
        for cell in cells:
            _require(cell.type_ == ORDINARY and len(cells) <= MOST_CELLS, "it has an exotic cell, or too many")
            cells += cell.refs
        parsed = MessageAny.deserialize(cells[0].begin_parse())
        to, info = _plain(parsed.info.dest), parsed.info
        transfer = Transfer("ton", to, info.value.grams, info.bounce, parsed.body, to)  # type: ignore[union-attr]
        _require(cell_of(transfer).hash == cells[0].hash, "it holds more than an address, an amount and a body")
        return _with_body(transfer)
    except Exception as error:  # the parser raises many kinds
        raise RefusedError(f"The wallet does not sign such a message: {error or 'it is malformed'}.") from error


def cell_of(transfer: Transfer) -> Cell:
    return _message(transfer.destination, transfer.value, transfer.body, transfer.bounce)


def raw(address: Address) -> str:
    return address.to_str(is_user_friendly=False)


def _message(to: Address, value: int, body: Cell | None, bounce: bool) -> Cell:
    return InternalMessage(dest=to, value=value, body=body, bounce=bounce).serialize()


def _with_body(plain: Transfer) -> Transfer:
    body = plain.body.begin_parse()
    if (comment := _comment(plain.body)) is not None or _is_spent(body):
        return replace(plain, comment=comment)
    operation, _query = body.load_uint(32), body.load_uint(64)
    if operation in (JETTON, NFT):
        amount = body.load_coins() if operation == JETTON else 0
        recipient, response = _plain(body.load_address()), body.load_address()
        _require(not body.load_bit(), "it has a custom payload")
        found = replace(plain, kind="jetton" if operation == JETTON else "nft", amount=amount, recipient=recipient)
        found = replace(found, response=None if response is None else _plain(response))
        found = replace(found, forward_amount=body.load_coins(), payload=_either(body))
    elif operation == STONFI_TON:
        amount, refund = body.load_coins(), _plain(body.load_address())
        found = replace(plain, kind="stonfi", amount=amount, response=refund, payload=_either(body))
    elif operation == DEDUST_TON:
        found = replace(plain, kind="dedust", amount=body.load_coins(), payload=_rest(body))
    else:
        _require(operation == DNS, f"its operation {operation:#010x} is not a known one")
        key = body.load_uint(256)
        found = replace(plain, kind="dns", record_key=key, record=body.load_ref() if body.remaining_refs else None)
    _require(_is_spent(body), "something follows its last field")
    return replace(found, comment=None if found.payload is None else _comment(found.payload))


def _comment(cell: Cell) -> str | None:
    text = cell.begin_parse()
    if text.remaining_bits < 32 or text.load_uint(32):
        return None
    return text.load_snake_bytes().decode()


def _either(body: Slice) -> Cell | None:
    payload = body.load_ref() if body.load_bit() else _rest(body)
    return None if _is_spent(payload.begin_parse()) else payload


def _rest(body: Slice) -> Cell:
    rest = body.to_cell()
    body.skip_bits(body.remaining_bits)
    body.ref_offset = len(body.refs)
    return rest


def _plain(address: object) -> Address:
    if not isinstance(address, Address) or address.anycast or address.wc not in (0, -1):
        raise ValueError("an address in it is not an ordinary one")
    return address


def _is_spent(part: Slice) -> bool:
    return not (part.remaining_bits or part.remaining_refs)


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
