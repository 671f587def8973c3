"""What a transaction moved."""

import contextlib
from dataclasses import dataclass
from datetime import UTC, datetime

from ton_core import Address, Cell, InternalMsgInfo, Transaction

from sidecar.errors import RefusedError
from sidecar.ton_message import Transfer, decode, encode

NOTIFICATION = 0x7362D09C  # from a jetton wallet to its owner


@dataclass(frozen=True)
class Movement:
    kind: str  # "ton", "jetton", "nft", "bounce", or "call" for any other message to or from a contract
    other: Address | None  # the sender or the recipient
    value: int  # nanotons
    comment: str | None = None
    units: int = 0  # of a jetton
    through: Address | None = None  # the NFT, or what says that it is a jetton wallet. Anything can say so


def when(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def received(transaction: Transaction) -> Movement | None:
    if not (message := transaction.in_msg) or not isinstance(info := message.info, InternalMsgInfo):
        return None
    value, body = info.value.grams, message.body.begin_parse()
    if info.bounced:
        return Movement("bounce", info.src, value)
    with contextlib.suppress(Exception):  # a stranger's bytes, and the parser raises many kinds
        if body.load_uint(32) == NOTIFICATION:
            _query, units, sender = body.load_uint(64), body.load_coins(), body.load_address()
            payload = body.load_ref() if body.remaining_bits and body.load_bit() else body.to_cell()
            inner, sender = _understood(info.dest, payload), sender if isinstance(sender, Address) else None
            comment = inner.comment if inner and inner.kind == "ton" else None
            return Movement("jetton", sender, value, comment, units, info.src)
    if getattr(transaction.description, "bounce", None):  # it went back to its sender
        return Movement("bounce", info.src, value)
    if (found := _understood(info.dest, message.body)) and found.kind == "ton":
        return Movement("ton", info.src, value, found.comment)
    return Movement("call", info.src, value)


def sent(transaction: Transaction) -> list[Movement]:
    return [_sent(each.info, each.body) for each in transaction.out_msgs if isinstance(each.info, InternalMsgInfo)]


def _sent(info: InternalMsgInfo, body: Cell) -> Movement:
    found = _understood(info.dest, body)
    if info.bounced or not found or found.kind not in ("ton", "jetton", "nft"):
        return Movement("bounce" if info.bounced else "call", info.dest, info.value.grams)
    through = None if found.kind == "ton" else info.dest
    return Movement(found.kind, found.recipient, info.value.grams, found.comment, found.amount, through)


def _understood(to: Address, body: Cell) -> Transfer | None:
    with contextlib.suppress(RefusedError):
        return decode(encode(to, 0, body))
    return None
