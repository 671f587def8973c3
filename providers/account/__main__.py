import asyncio

from providers import host
from sidecar import rpc, service
from sidecar.home import Home

from .accounts import Accounts
from .actions import table_for
from .control import operations


async def main(home: Home) -> None:
    async with asyncio.TaskGroup() as tasks:
        accounts = Accounts(home, tasks)
        control = operations(accounts)  # first, so that it hears every account open
        await accounts.start()
        tasks.create_task(rpc.serve(home.socket("account", "control"), control))
        await host.keep(home, "account", [table_for(accounts)], accounts.files.routes())


if __name__ == "__main__":
    service.run("account", main)
