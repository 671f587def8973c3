"""The vault service.

Holds: every credential but the bot token.
Hostile input: requests that a model composed, and whatever servers answer.
Never: follows a redirect. Never returns or stores a secret over a socket, but where this list says so.

Each socket is one authority:
    proxy     sends one request out, with a named credential or none
    model     calls the model's inference routes with the model key
    catalogue lists endpoints and credentials without their secrets, masks those in a text, and tries the TON proxy
    manage    adds a credential for a public host, or removes one; it changes none
    first-run only while its window is open: adds a local model server, makes the wallet and shows its words
    backup    seals the store to the backup key that the owner pinned on the host
    sign      signs the token for one write at a provider
    consent   connects a person's Google account by a code that it redeems itself, or disconnects it
    out       one for each provider sidecar: reaches its service's hosts, with its users' accounts
    keys      for the account sidecar alone: loads and stores its MTProto keys
    tunnel    for the same: a TCP connection to one of Telegram's addresses
    wallet    for the TON sidecar alone: signs one message that the owner's code and limits allow; tries the TON proxy
"""

import asyncio
from functools import partial
from typing import Any

from sidecar import backup, contract, health, http, rpc, service
from sidecar.home import Home

from . import first_run, oauth, ton_sites
from .accounts import CHUNK, Accounts, tunnel
from .consent import Consent
from .keeper import Keeper
from .manage import Manage
from .models import ModelCalls
from .proxy import Proxy
from .sidecars import Sidecars
from .wallet import Wallet


async def main(home: Home) -> None:
    keeper = Keeper.open(home)
    async with Proxy(keeper) as proxy:
        models = ModelCalls(keeper, proxy)
        sidecars = Sidecars(keeper, proxy)
        consent, accounts = Consent(keeper), Accounts(keeper)
        consenting = {name: getattr(consent, name) for name in ("begin", "finish", "allowed", "disconnect")}
        listing: dict[str, Any] = {"list": keeper.catalogue, "mask": keeper.mask, "ton_proxy": ton_sites.status}
        wallet, manage = Wallet(keeper), Manage(keeper)
        managing = {name: getattr(manage, name) for name in ("presets", "add", "remove")}
        spending = {name: getattr(wallet, name) for name in ("describe", "check", "sign", "recall", "settle")}
        await asyncio.gather(
            rpc.serve(home.socket("wallet", "wallet"), spending | {"ton_proxy": ton_sites.status}),
            rpc.serve(home.socket("vault", "consent"), consenting),
            rpc.serve(home.socket("vault", "manage"), managing),
            rpc.serve(home.socket("vault", "first-run"), first_run.operations(keeper)),
            rpc.serve(home.socket("vault", "sign"), {"approve": sidecars.approve, "key": sidecars.public_key}),
            *(http.serve(home.socket(name, "out"), partial(sidecars.forward, name)) for name in contract.HOSTS),
            rpc.serve(home.socket("mtproto", "keys"), {"load": accounts.load, "save": accounts.save}),
            rpc.listen(home.socket("mtproto", "tunnel"), tunnel, CHUNK),
            http.serve(home.socket("vault", "proxy"), proxy.forward),
            http.serve(home.socket("vault", "model"), models.forward),
            rpc.serve(home.socket("vault", "catalogue"), listing | {"lapsed": partial(oauth.lapsed, keeper)}),
            backup.offer(home, "vault"),
            health.report(home, "vault", models.problems),
        )


service.run("vault", main)
