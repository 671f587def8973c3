"""The totp service.

Holds: the TOTP seeds, and the key that seals an approval.
Hostile input: every call, since the relay may have been taken over.
Never: has a network, returns an enrolled seed, or replaces one without a current code.
Only in the first-run window does a seed that the relay asked for count as enrolled on the host.
"""

import asyncio

from sidecar import backup, health, rpc, service
from sidecar.first_run import NEW_STORE
from sidecar.home import Home
from sidecar.sealed import SealedStore

from . import first_run
from .seeds import Seeds


async def main(home: Home) -> None:
    seeds = Seeds(store := SealedStore(home, "totp", NEW_STORE))
    offered = (seeds.state, seeds.begin, seeds.cancel, seeds.verify, seeds.disable, seeds.may_seal, seeds.seal)
    operations = {each.__name__: each for each in offered}
    await asyncio.gather(
        rpc.serve(home.socket("totp", "verify"), operations),
        rpc.serve(home.socket("totp", "first-run"), first_run.operations(store)),
        health.report(home, "totp"),
        backup.offer(home, "totp"),
    )


service.run("totp", main)
