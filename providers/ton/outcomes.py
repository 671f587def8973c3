"""What became of a signed message, by the chain's own records. While they do not prove it, there is no outcome."""

import contextlib
from dataclasses import dataclass
from typing import Any

from ton_core import Address, Cell, MessageAny, Slice, Transaction
from tonutils.exceptions import TonutilsError

from sidecar.errors import PlainError

from .chain import Chain

Json = dict[str, Any]
MOST_TRANSACTIONS, ARRIVAL_SECONDS = 10_000, 30


@dataclass(frozen=True)
class State:
    """Of the wallet, all as of one block."""

    balance: int
    seqno: int
    last_lt: int
    time: int


async def state_of(chain: Chain) -> State:
    asked = {"address": chain.address.to_str(is_user_friendly=False)}
    found = (await chain.client.provider.send_http_request("GET", "/getAddressInformation", params=asked))["result"]
    seqno = Slice.one_from_boc(found["data"]).skip_bits(1).load_uint(32) if found["data"] else 0
    return State(int(found["balance"]), seqno, int(found["last_transaction_id"]["lt"]), int(found["sync_utime"]))


async def broadcast(chain: Chain, signed: Json) -> None:
    """The same bytes run once at most, however often they are sent. So an error here proves nothing."""
    with contextlib.suppress(PlainError, TonutilsError):
        await chain.client.send_message(signed["boc"])


async def outcome_of(chain: Chain, signed: Json) -> Json | None:
    state = await state_of(chain)
    if state.seqno <= signed["seqno"] and state.time <= signed["until"]:
        await broadcast(chain, signed)
        return None
    body = MessageAny.deserialize(Cell.one_from_boc(signed["boc"]).begin_parse()).body
    since = await chain.transactions(chain.address, MOST_TRANSACTIONS, signed["after_lt"])
    if ours := next((each for each in since if _runs(each, body)), None):
        return await _delivery(chain, ours, state.time)
    earlier, lt = {each.lt: each.prev_trans_lt for each in since}, state.last_lt
    while lt in earlier:  # it can no longer run. That it did not is proved only by a history with no gap
        lt = earlier.pop(lt)
    return {"state": "expired"} if lt <= signed["after_lt"] else None


def _runs(transaction: Transaction, body: Cell) -> bool:
    return bool((message := transaction.in_msg) and message.is_external and message.body.hash == body.hash)


async def _delivery(chain: Chain, ours: Transaction, now: int) -> Json | None:
    """A wallet that cannot pay still takes its turn with success. Only the outgoing message shows a transfer."""
    named = {"hash": ours.cell.hash.hex()}
    if not ours.out_msgs:
        return {"state": "failed"} | named
    sent: Any = ours.out_msgs[0].info
    if not sent.bounce:
        return {"state": "sent"} | named
    with contextlib.suppress(PlainError):  # a stranger's history must not hold the wallet up
        for each in await chain.transactions(Address(sent.dest), 100, sent.created_lt):
            arrived: Any = each.in_msg and each.in_msg.is_internal and each.in_msg.info
            if arrived and (arrived.src, arrived.created_lt) == (chain.address, sent.created_lt):
                return {"state": "bounced" if getattr(each.description, "bounce", None) else "sent"} | named
    return {"state": "sent", "arrival": "not seen"} | named if now > ours.now + ARRIVAL_SECONDS else None
