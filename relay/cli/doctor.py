"""`relayctl doctor`."""

import asyncio
from typing import Any

import typer

from sidecar.home import Home

from .report import AsJson, report


def doctor(as_json: AsJson = False) -> None:
    """Check the settings, the token, the key, the sandbox and every service."""
    from relay.checkup import examine

    checks: list[dict[str, Any]] = []

    def tell(name: str, well: bool, detail: str) -> None:
        checks.append({"name": name, "ok": well, "detail": detail})
        if not as_json:  # at once, since some checks are slow
            print(f"{'ok' if well else 'FAIL':<6}{name}: {detail}", flush=True)

    well = asyncio.run(examine(Home.from_environment(), tell))
    report(as_json, {"ok": well, "checks": checks}, [])
    raise typer.Exit(0 if well else 1)
