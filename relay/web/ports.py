"""The ports of the dashboard and the API: on loopback, or on every address with TLS."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from starlette.types import ASGIApp

from relay import serving
from relay.manage.site import Site
from relay.state.audit import HOST
from sidecar.addresses import literal
from sidecar.errors import RefusedError

from . import tls
from .api import Api
from .dashboard import dashboard
from .door import Door

HOW = "`relayctl dashboard` on the host prints a new link."


@dataclass
class Port:
    shape: object  # it is opened anew if this changes
    app: ASGIApp
    task: asyncio.Task[None]


class Ports:
    def __init__(self, site: Site) -> None:
        self._site, self._open = site, dict[str, Port]()

    async def open(
        self, name: str, lan: bool = False, hosts: Sequence[str] = (), own: bool = False, pem: str = ""
    ) -> dict[str, Any]:
        """With `own` it is the owner's certificate, which `pem` replaces."""
        site, port = self._site, getattr(self._site.settings, f"{name}_port")
        certificate = self._certificate(name, list(hosts), own, pem) if lan else None
        if not (names := [*hosts, *certificate.names] if certificate else [serving.LOOPBACK]):
            raise RefusedError("That certificate has only wildcard names. Say which one to answer to with --host.")
        if name not in self._open or self._open[name].shape != (certificate, names):
            await self.close(name)
            signed_in = partial(site.audit.record, "dashboard entered", HOST)
            app: ASGIApp = Api(site).app if name == "api" else Door(dashboard(site), HOW, names, entered=signed_in)
            listener = serving.listen(port, f"RELAY_{name.upper()}_PORT", "0.0.0.0" if lan else serving.LOOPBACK)
            served = serving.serve(app, listener, ssl_certfile=certificate and certificate.path)
            self._open[name] = Port((certificate, names), app, site.live.core.tasks.create_task(served))
        origin, door = f"http{'s' * lan}://{names[0]}:{port}", self._open[name].app
        link = door.link(origin) if isinstance(door, Door) else origin
        return {"link": link, "port": port, "names": names, "fingerprint": certificate and certificate.fingerprint}

    async def close(self, name: str) -> None:
        if port := self._open.pop(name, None):
            port.task.cancel()
            await asyncio.wait([port.task])

    def _certificate(self, name: str, hosts: list[str], own: bool, pem: str) -> tls.Certificate:
        for host in hosts:
            if not re.fullmatch(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", host) or (
                literal(host) and host.count(".") != 3
            ):
                raise RefusedError("--host takes a host name or an IPv4 address, with no scheme or port.")
        path = self._site.home.folder("relay") / f"{name}-{'own' if own else 'self-signed'}.pem"
        if pem:
            tls.keep(path, pem)
        return tls.Certificate.read(path) if own else tls.self_signed(path, hosts)
