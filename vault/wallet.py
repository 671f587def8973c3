"""The TON wallet's key, and all that must hold before it signs. Its caller, the sidecar, is not trusted.

A spend is known by the digest of its parameters, which hold the message and a fresh id. It is entered in the
ledger before its signature leaves, and a digest that is in the ledger is never signed.
"""

import time
from base64 import b64encode
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sidecar import seals
from sidecar.approvals import Checker, public_text
from sidecar.contract import Call, digest_of
from sidecar.errors import RefusedError

from . import wallet_limits
from .keeper import WALLET, Keeper
from .sidecars import approval_key

if TYPE_CHECKING:
    from sidecar.ton_message import Transfer

LEDGER, VALID_SECONDS = "/wallet-ledger", 120
SIGNED_EXTERNAL, SEND_MESSAGE = 0x7369676E, 0x0EC3C86D
MODE = 3  # fees are paid apart, and errors ignored, as W5 demands. Never 128, which sends the whole balance
NEVER_SIGNED = {"state": "never signed"}
UNSETTLED = (
    "An earlier spend is not settled yet, as /wallet shows. If it never is, on the host: `relayctl ton abandon`."
)
Json = dict[str, Any]


class Wallet:
    def __init__(self, keeper: Keeper) -> None:
        self._store, self._started_at = keeper.store, time.time()
        self._checker: Checker | None = None

    def describe(self) -> Json:
        wallet, spends = self.stored(), self._store.entries().get(LEDGER, {})
        left = wallet_limits.left(limits := wallet["limits"], list(spends.values()), time.time())
        paid = {each.get("recipient") for each in spends.values() if each.get("outcome", {}).get("state") == "sent"}
        return {name: wallet[name] for name in ("address", "testnet", "sealer")} | {
            "assets": {master: each for master, each in limits.items() if "wallet" in each},
            "limits": {asset: each | {"left": left[asset]} for asset, each in limits.items()},
            "recipients": sorted(filter(None, paid)),
            "unsettled": [digest for digest, each in spends.items() if "outcome" not in each],
        }

    def check(self, message: str) -> dict[str, int]:
        """What it would cost, if the limits allow it."""
        from sidecar.ton_message import decode

        limits = self.describe()["limits"]
        costs = wallet_limits.costs(decode(message), limits)
        wallet_limits.enforce(costs, limits, {asset: each["left"] for asset, each in limits.items()})
        return costs

    def sign(self, token: str, call: Json, seqno: int, after_lt: int) -> Json:
        """A false `seqno` gains nothing: the signature is counted either way, runs once at most, and expires."""
        from sidecar.ton_message import decode, raw

        self._checker = self._checker or Checker(public_text(approval_key(self._store)), self._started_at)
        self._checker.spend(token, approved := replace(Call(**call), provider="ton"))
        params = dict(approved.params)
        seal, digest = str(params.pop("seal", "")), digest_of(params)
        with self._store.edit() as entries:
            seals.check(seal, (wallet := self.stored())["sealer"], digest)
            if digest in entries.setdefault(LEDGER, {}):
                raise RefusedError("That approval has been used. Another spend needs a new card and a new code.")
            costs, transfer, now = self.check(params["message"]), decode(params["message"]), int(time.time())
            if self.describe()["unsettled"]:
                raise RefusedError(UNSETTLED)
            signed = {"seqno": seqno, "until": now + VALID_SECONDS, "after_lt": after_lt}
            signed["boc"] = _external(wallet, transfer, seqno, signed["until"])  # type: ignore[assignment]
            spend = {"at": now, "costs": costs, "recipient": raw(transfer.recipient), "signed": signed}
            entries[LEDGER][digest] = spend
        return spend

    def recall(self, digest: str) -> Json:
        """A spend that is not signed yet never will be, so that the answer is final."""
        if digest not in self._store.entries().get(LEDGER, {}):
            with self._store.edit() as entries:
                void = {"at": time.time(), "costs": {}, "outcome": NEVER_SIGNED}
                entries.setdefault(LEDGER, {}).setdefault(digest, void)
        return dict(self._store.entries()[LEDGER][digest])

    def settle(self, digest: str, outcome: Json) -> Json:
        """The first outcome stands."""
        with self._store.edit() as entries:
            (spend := entries[LEDGER][digest]).pop("signed", None)
            return dict(spend.setdefault("outcome", outcome))

    def stored(self) -> Json:
        """With its key, so no socket offers this."""
        if not (wallet := self._store.entries().get(WALLET)):
            raise RefusedError("There is no wallet. On the host, run `relayctl ton create` or `relayctl ton import`.")
        return dict(wallet)


def _external(wallet: Json, transfer: "Transfer", seqno: int, until: int) -> str:
    """A W5R1 request with exactly one action."""
    from ton_core import Address, Cell, ExternalMessage, Slice, StateInit, begin_cell

    from sidecar.ton_message import cell_of

    action = begin_cell().store_ref(Cell.empty()).store_uint(SEND_MESSAGE, 32).store_uint(MODE, 8)
    request = begin_cell().store_uint(SIGNED_EXTERNAL, 32).store_uint(wallet["id"], 32)
    request.store_uint(until, 32).store_uint(seqno, 32)
    request.store_maybe_ref(action.store_ref(cell_of(transfer)).end_cell()).store_bit(0)
    signature = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(wallet["key"])).sign(request.end_cell().hash)
    state = None if seqno else StateInit.deserialize(Slice.one_from_boc(wallet["state"]))
    body = request.store_bytes(signature).end_cell()
    message = ExternalMessage(dest=Address(wallet["address"]), body=body, state_init=state)
    return b64encode(message.serialize().to_boc()).decode()
