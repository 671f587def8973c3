"""Making, limiting and removing the wallet. Only `relayctl` on the host calls these, and the first run `install`."""

import time
from base64 import b64encode
from typing import Any

from ton_core import NetworkGlobalID
from tonutils.clients import ToncenterClient
from tonutils.contracts import WalletV5R1

from sidecar.errors import RefusedError

from .keeper import WALLET, Keeper
from .wallet import LEDGER, Wallet
from .wallet_limits import DEFAULTS

UNKNOWN = {"state": "unknown"}


def install(keeper: Keeper, phrase: str | None, testnet: bool, sealer: str) -> list[str]:
    """With no phrase it makes a new one. Returns the words."""
    client = ToncenterClient(NetworkGlobalID.TESTNET if testnet else NetworkGlobalID.MAINNET)  # it is never called
    try:
        made = WalletV5R1.create(client) if phrase is None else WalletV5R1.from_mnemonic(client, phrase)
    except ValueError:  # its text would repeat words of the phrase
        raise RefusedError("That is not a wallet's phrase. Give its 24 or 12 words, in order, with spaces.") from None
    wallet, _, key, words = made
    assert wallet.state_init
    assert wallet.config.subwallet_id
    with keeper.store.edit() as entries:
        if WALLET in entries:
            raise RefusedError("There is a wallet already, and it was left as it is. See `relayctl ton remove`.")
        entries[WALLET] = {
            "words": words,
            "key": key.keypair.as_bytes[:32].hex(),
            "address": wallet.address.to_str(is_bounceable=False, is_test_only=testnet),
            "id": wallet.config.subwallet_id.pack(),
            "state": b64encode(wallet.state_init.serialize().to_boc()).decode(),
            "testnet": testnet,
            "sealer": sealer,
            "limits": DEFAULTS,
        }
    return words


def pin(keeper: Keeper, sealer: str) -> None:
    with keeper.store.edit() as entries:
        entries[WALLET] = Wallet(keeper).stored() | {"sealer": sealer}


def set_limit(keeper: Keeper, asset: str, limit: dict[str, Any]) -> None:
    with keeper.store.edit() as entries:
        limits = Wallet(keeper).stored()["limits"]
        if "wallet" in limit and any(
            each.get("wallet") == limit["wallet"] for key, each in limits.items() if key != asset
        ):
            raise RefusedError("That master claims the wallet of another jetton of yours, so it is a fake.")
        entries[WALLET]["limits"][asset] = limit


def abandon(keeper: Keeper) -> int:
    """Ends the wait for spends that the chain's history cannot settle. Their costs still count. Returns how many."""
    digests = (wallet := Wallet(keeper)).describe()["unsettled"]
    for digest in digests:
        if wallet.recall(digest).get("signed", {}).get("until", 0) >= time.time():
            raise RefusedError("That spend can still run. Wait two minutes, until its signature has expired.")
        wallet.settle(digest, UNKNOWN)
    return len(digests)


def remove(keeper: Keeper) -> None:
    """The digests stay, so that none is signed twice. The next wallet inherits no costs and no recipients."""
    with keeper.store.edit() as entries:
        del entries[WALLET]
        for digest, spend in entries.get(LEDGER, {}).items():
            entries[LEDGER][digest] = {"at": spend["at"], "costs": {}, "outcome": spend.get("outcome", UNKNOWN)}
