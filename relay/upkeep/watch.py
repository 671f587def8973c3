"""Looks for what will stop the bot unless the admin acts: a low disk, spent credit, expired consent."""

import asyncio
import contextlib
import shutil
from collections.abc import Container
from dataclasses import dataclass

from sqlalchemy.exc import OperationalError

from relay.alerts import Alerts
from relay.model.models import Models
from sidecar import rpc
from sidecar.errors import PlainError

LOOK_SECONDS = 5
LOW_MEGABYTES, ENOUGH_MEGABYTES = 500, 1000  # apart, so that a disk near the line is one alert


@dataclass
class Watch:
    alerts: Alerts
    models: Models
    providers: Container[str]  # those that are connected

    async def run(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            with contextlib.suppress(OperationalError):  # the disk is full already
                await self.look()

    async def look(self) -> None:
        self.disk(shutil.disk_usage(self.models.database.path).free // 10**6)
        self.money()
        await self._ask("consent", "vault", "catalogue", "lapsed")
        if "account" in self.providers:
            await self._ask("account", "account", "control", "logged_out")
        elif not any(each["name"] == "account" for each in self.models.database.fact("providers") or ()):
            self.alerts.settle("account", {})

    def disk(self, megabytes: int) -> None:
        if megabytes < LOW_MEGABYTES:
            self.alerts.raise_(
                "disk",
                f"The host's disk has under {LOW_MEGABYTES} MB free. When it is full I can take no message. "
                "Free some space: old backups, workspace files, or `docker image prune`.",
            )
        elif megabytes > ENOUGH_MEGABYTES:
            self.alerts.clear("disk")

    def money(self) -> None:
        self.alerts.settle(
            "cap", {cap.period: f"{cap.title} is reached. {cap.remedy}" for cap in self.models.reached()}
        )
        # After a restart, a provider that is still in use counts as unpaid until it answers.
        settings = self.models.settings
        names = (settings.model, settings.utility, settings.observer, *settings.fallback_models)
        in_use = {settings.instance(name).provider for name in names}
        unpaid = dict.fromkeys(in_use.intersection(self.alerts.of("credit")), True) | self.models.unpaid
        text = "The credit at {} is spent. Top it up there, or choose another provider with /model."
        self.alerts.settle("credit", {provider: text.format(provider) for provider in unpaid if unpaid[provider]})

    async def _ask(self, kind: str, service: str, role: str, question: str) -> None:
        with contextlib.suppress(PlainError):  # a service that is down has cleared nothing
            client = rpc.Client(self.models.home.socket(service, role), patience=0)
            self.alerts.settle(kind, await client.call(question))
