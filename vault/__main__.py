"""The vault service.

Holds: every credential but the bot token.
Hostile input: requests that a model composed, and whatever servers answer.
Never: returns a secret, follows a redirect, or stores a credential on a socket's say-so.

Each socket is one authority:
    proxy     sends one request out, with a named credential or none
    model     calls the model's inference routes with the model key
    catalogue lists credentials without their secrets, and masks those secrets in a text
"""

from aiohttp import web

from sidecar import health, rpc, service
from sidecar.home import Home

from .keeper import Keeper
from .proxy import Proxy


async def main(home: Home) -> None:
    keeper = Keeper.open(home)
    async with Proxy(keeper) as proxy:
        for role, handler in (("proxy", proxy.forward), ("model", proxy.call_model)):
            server = web.Server(handler, handler_cancellation=True, access_log=None, auto_decompress=False)
            runner = web.ServerRunner(server)
            await runner.setup()
            await web.SockSite(runner, rpc.bind(home.socket("vault", role)), backlog=1024).start()
        await rpc.serve(home.socket("vault", "catalogue"), {"list": keeper.catalogue, "mask": keeper.mask})
        await health.report(home, "vault", keeper.problems)


service.run("vault", main)
