"""Keeps each provider that the owner has added connected, and its tools in the toolbox."""

import asyncio

from relay.actions.toolbox import Toolbox
from relay.core import Core
from relay.identity import Person
from relay.sandbox.bubblewrap import Bubblewrap
from sidecar.errors import PlainError
from sidecar.hosts import host_of, parse_url

from .actions import ProviderActions
from .client import Client
from .registry import Provider, Registry
from .schema import Schema

LOOK_SECONDS, FIRST_PAUSE, REFRESH_SECONDS, START_SECONDS = 2, 0.1, 60, 5


class Providers:
    def __init__(self, core: Core, toolbox: Toolbox) -> None:
        self.core, self._toolbox, self.registry = core, toolbox, Registry(core.database)
        self.connected: dict[str, tuple[Client, Schema]] = {}
        self.problems: dict[str, str] = {}
        self.challenges: dict[tuple[int, str], tuple[Client, str]] = {}

    async def _follow(self) -> None:
        kept: dict[str, tuple[Provider, asyncio.Task[None]]] = {}
        while True:
            wanted = self.registry.all()
            self.core.way_out.closed = {host_of(parse_url(each.url)) for each in wanted.values() if each.url}
            for name in [name for name, (provider, _) in kept.items() if wanted.get(name) != provider]:
                (task := kept.pop(name)[1]).cancel()
                await asyncio.wait([task])
            for name in wanted.keys() - kept.keys():
                kept[name] = wanted[name], self.core.tasks.create_task(self._keep(wanted[name]))
            await asyncio.sleep(LOOK_SECONDS)

    async def start(self) -> None:
        """Waits a little for the sidecars, so that work which resumes, or is overdue, finds its tools."""
        self.core.tasks.create_task(self._follow())
        for _ in range(int(START_SECONDS / FIRST_PAUSE)):
            if self.registry.all().keys() <= self.connected.keys():
                return
            await asyncio.sleep(FIRST_PAUSE)

    def listing(self, person: Person) -> str:
        """For the system prompt."""
        open_to = [
            (name, schema) for name, (client, schema) in self.connected.items() if client.provider.serves(person)
        ]
        services = sorted(f"{name} {each.id}" for name, schema in open_to for each in schema.services)
        return f"Services that find_tools has tools for: {', '.join(services)}." * bool(services)

    async def _keep(self, provider: Provider) -> None:
        """While a sidecar is down its tools stay, so that a call to one fails with the cause."""
        name, pause, backend = provider.name, FIRST_PAUSE, self.core.backend
        process = None  # if Compose or the owner starts it
        if isinstance(backend, Bubblewrap) and not provider.url:
            process = self.core.tasks.create_task(backend.keep_sidecar(name))
        try:
            async with Client(self.core.home, provider) as client:
                while True:
                    try:
                        self._offer(client, await client.schema())
                        self.problems.pop(name, None)
                        pause = FIRST_PAUSE
                        await asyncio.sleep(REFRESH_SECONDS)
                    except PlainError as error:
                        self.problems[name] = str(error)
                        await asyncio.sleep(pause := min(1.3 * pause, REFRESH_SECONDS / 4))
        finally:
            if process:
                process.cancel()
            self._toolbox.replace(f"{name}__", [])
            self.connected.pop(name, None)
            self.problems.pop(name, None)

    def _offer(self, client: Client, schema: Schema) -> None:
        if self.connected.get(name := client.provider.name) != (client, schema):
            self.connected[name] = client, schema
            actions = ProviderActions(self.core, client, schema, self.challenges).actions()
            self._toolbox.replace(f"{name}__", [] if client.provider.social else actions)
