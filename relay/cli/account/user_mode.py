"""`relayctl account user-mode`."""

import asyncio
import time
from enum import StrEnum
from typing import Annotated, Any

import typer

from relay.account.tables import USER_MODE
from relay.cli.report import AsJson, report
from relay.manage.site import Site
from relay.state.audit import HOST
from sidecar import rpc
from sidecar.errors import RefusedError
from sidecar.home import Home

Alias = Annotated[str, typer.Option("--account", "-a", help="An account's alias.")]


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


def logged_in(alias: str) -> list[dict[str, Any]]:
    """The account of that alias, or all of them."""
    accounts = asyncio.run(rpc.Client(Home.from_environment().socket("account", "control")).call("accounts"))
    if not (found := [each for each in accounts if alias in ("", each["alias"])]):
        names = " or ".join(each["alias"] for each in accounts)
        raise RefusedError(f"Name the account: {names}." if names else "Log in first: `relayctl account login`.")
    return found


def user_mode(
    switch: Annotated[Switch | None, typer.Argument()] = None, account: Alias = "", as_json: AsJson = False
) -> None:
    """Let the agent converse as an account, with those who may use the bot. Without a word, show where it does."""
    stored, accounts = Site.open(), logged_in(account)
    if switch == Switch.ON and len(accounts) > 1:
        raise RefusedError(f"Name the account with -a: {' or '.join(each['alias'] for each in accounts)}.")
    with stored.database.transaction():
        since = stored.database.fact(USER_MODE) or {}
        if switch == Switch.ON:
            since.setdefault(str(accounts[0]["id"]), int(time.time()))
        elif switch == Switch.OFF:
            since = {number: at for number, at in since.items() if account and number != str(accounts[0]["id"])}
        if switch:
            stored.database.set_fact(USER_MODE, since)
            stored.audit.record("user mode", HOST, account=account, switch=switch)
    rows = [{"account": each["alias"], "on": str(each["id"]) in since} for each in accounts]
    report(as_json, rows, (f"{each['account']}: user mode is {'on' if each['on'] else 'off'}." for each in rows))
