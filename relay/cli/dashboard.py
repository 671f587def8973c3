"""`relayctl dashboard`."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from sidecar import rpc
from sidecar.errors import RefusedError, UnreachableError
from sidecar.home import Home

Lan = Annotated[
    bool | None,
    typer.Option("--lan/--local", help="On every address with TLS, or on loopback. [default: as it is, or loopback]"),
]
Hosts = Annotated[list[str] | None, typer.Option("--host", help="With --lan: another name that it is reached by.")]
Pem = Annotated[
    Path | None,
    typer.Option(allow_dash=True, help="With --lan: your own chain and key, as one PEM file or - for stdin."),
]
PATIENCE = 600


def dashboard(
    lan: Lan = None,
    host: Hosts = None,
    certificate: Pem = None,
    off: Annotated[bool, typer.Option("--off", help="Close its port, and sign everyone out.")] = False,
) -> None:
    """Turn the dashboard on, and print a link that signs you in."""
    if off:
        ask_relay("off", what="dashboard")
        print("The dashboard is off.")
        return
    opened = turn_on("dashboard", lan, host, certificate)
    print(f"Open this link. It works once, within ten minutes:\n\n  {opened['link']}\n\n{advice(opened)}")


def turn_on(what: str, lan: bool | None, hosts: list[str] | None, certificate: Path | None) -> dict[str, Any]:
    if (hosts or certificate) and not lan:
        raise RefusedError("--host and --certificate go with --lan.")
    how: dict[str, Any] = {} if lan is None else {"lan": lan, "hosts": [each.lower() for each in hosts or []]}
    try:
        if certificate:
            pem = sys.stdin.buffer.read() if str(certificate) == "-" else certificate.read_bytes()
            how |= {"own": True, "pem": pem.decode(errors="replace") or "empty"}
    except OSError as error:
        raise RefusedError(
            f"Cannot read {certificate} ({error.strerror}). Under Compose, pipe it to `--certificate -`."
        ) from error
    return dict(ask_relay("on", what=what, **how))


def advice(opened: dict[str, Any]) -> str:
    if opened["fingerprint"]:
        return (
            f"It is open to your network, as {', '.join(dict.fromkeys(opened['names']))}.\n"
            f"If you are warned of its certificate, check that the SHA-256 fingerprint is\n\n  {opened['fingerprint']}"
        )
    tunnel = "ssh -N -L {port}:127.0.0.1:{port} USER@SERVER".format_map(opened)
    return f"It listens on this machine only. From another, first run this there, or use --lan:\n\n  {tunnel}"


def is_running() -> bool:
    async def knock() -> bool:
        try:
            (await rpc.Client(_socket(), patience=1).connect())[1].close()
        except UnreachableError:
            return False
        return True

    return asyncio.run(knock())


def ask_relay(verb: str, /, **arguments: Any) -> Any:
    if not is_running():
        raise RefusedError("The relay is not running. Start it first: `relayctl run`.")
    return asyncio.run(rpc.Client(_socket(), PATIENCE).call(verb, **arguments))


def _socket() -> Path:
    return Home.from_environment().socket("relay", "manage")
