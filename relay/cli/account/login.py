"""`login`, `auth`, `logout`, `list` and `status`, on the sidecar's control socket."""

import contextlib
import getpass
import os
import sys
import time
from functools import partial

from sidecar.errors import CodedError

from .commands import Command, Json
from .flags import wrong
from .output import Output, tell
from .perform import answer, can_ask, confirm, require_terminal
from .sockets import DOWN, ask, connect

START_SECONDS, QR_SECONDS, TRIES = 90, 300, 3
control = partial(ask, "account", "control")


def run(command: Command, given: Json, output: Output) -> int:
    chosen, op = output.chosen, command.op
    if op == "list":
        return output.pages({"items": control("accounts"), "has_more": False, "next_cursor": None}, iter(()))
    if op == "status":
        return output.result(_status(given.get("check", False)))
    alias = given.pop("alias", None) or chosen.get("account")
    if op == "logout" and not alias:
        if len(known := [each["alias"] for each in control("accounts")]) != 1:
            raise wrong(f"Name the account: {' or '.join(known)}." if known else "No account is logged in.")
        [alias] = known
    alias = alias or "main"
    if chosen.get("dry_run"):
        return output.result({"dry_run": True, "action": op, "alias": alias})
    if op == "logout":
        if not chosen.get("yes"):
            require_terminal(chosen)
            confirm(f"Log {alias} out.")
        result = control("logout", alias=alias, **given)
    elif op == "auth.verify-code":
        result = _verify(alias, given, can_ask(chosen))
    else:
        result = _begin(alias, given, can_ask(chosen), whole=op == "login")
    if "sent_by" not in result:
        _audit("account logged out" if op == "logout" else "account logged in", alias=alias)
    return output.result(result)


def _begin(alias: str, given: Json, asks: bool, whole: bool) -> Json:
    if whole and not (asks or given.get("qr")):
        raise wrong("There is no terminal to ask on. Use --qr, or `auth send-code` and then `auth verify-code`.")
    _start_sidecar()
    if asks and (given.keys() & {"api_id", "api_hash"} or not control("accounts")):
        if not str(number := given.get("api_id") or answer("API id, from https://my.telegram.org:")).isdecimal():
            raise wrong("An API id is a number.")
        given |= {"api_id": int(number), "api_hash": given.get("api_hash") or getpass.getpass("API hash: ")}
    control("begin", alias=alias, api_id=given.get("api_id", 0), api_hash=given.get("api_hash", "").strip())
    phone = "" if given.get("qr") else given.get("phone") or answer("Phone number, or Enter for a QR code:")
    if not phone:
        return _by_qr(alias, given, asks)
    sent: Json = control("send_code", alias=alias, phone=phone)
    if not whole:
        return sent | {"next": f"relayctl account auth verify-code CODE --alias {alias}"}
    return _verify(alias, given | {"code": answer(f"The code that Telegram sent ({sent['sent_by']}):")}, asks)


def _verify(alias: str, given: Json, asks: bool) -> Json:
    secrets = {name: given.get(name, "") for name in ("code", "password")}
    for _ in range(TRIES * asks):
        try:
            return dict(control("verify", alias=alias, **secrets))
        except CodedError as error:
            if error.code == "code_invalid":
                secrets["code"] = answer(f"{error} Try again:")
            elif error.code == "password_required":
                secrets["password"] = getpass.getpass(f"{error} " * bool(secrets["password"]) + "Two-step password: ")
            else:
                raise
    return dict(control("verify", alias=alias, **secrets))


def _by_qr(alias: str, given: Json, asks: bool) -> Json:
    import segno

    shown, deadline = "", time.monotonic() + QR_SECONDS
    try:
        while "url" in (step := control("qr", alias=alias)):
            if time.monotonic() > deadline:
                raise CodedError("auth_required", "Nobody scanned the code. Run the command again.")
            if step["url"] != shown:
                segno.make(shown := step["url"]).terminal(sys.stderr, compact=True, border=2)
                tell("In Telegram, open Settings, Devices, Link Desktop Device, and scan the newest code.")
    except CodedError as error:
        if error.code != "password_required":
            raise
        return _verify(alias, given, asks)
    return dict(step)


def _status(check: bool) -> Json:
    ask("relay", "account", "table")
    accounts, faults = control("accounts"), []
    for each in accounts:
        try:
            control("probe", alias=each["alias"])
        except CodedError as error:
            faults.append(error)
    if not accounts:
        faults.append(CodedError("auth_required", "No account is logged in. Run `relayctl account login`."))
    if check and faults:
        raise faults[0]
    return {"well": not faults, "problems": list(map(str, faults)), "accounts": accounts}


def _start_sidecar() -> None:
    """The first login adds the provider, and the relay then starts it."""
    if _up("relay", "account") and _up("account", "control"):
        return
    from relay.manage.site import Site
    from relay.providers.registry import Provider, Registry

    if "account" not in (registry := Registry(Site.open().database)).all():
        registry.set("account", Provider("account"))
        _audit("provider added", provider="account")
    if os.environ.get("RELAY_SANDBOX") == "docker" and not _up("account", "control"):
        raise CodedError("not_running", "Start the sidecar, then repeat this: docker compose --profile account up -d")
    if not _up("relay", "health"):
        raise CodedError("not_running", "The relay is not running. Start it, then repeat this.")
    tell("Waiting for the account sidecar to start.")
    deadline = time.monotonic() + START_SECONDS
    while not (_up("relay", "account") and _up("account", "control")):
        if time.monotonic() > deadline:
            raise CodedError("not_running", DOWN)
        time.sleep(0.2)


def _up(service: str, role: str) -> bool:
    with contextlib.suppress(CodedError), connect(service, role):
        return True
    return False


def _audit(event: str, **details: str) -> None:
    from relay.manage.site import Site
    from relay.state.audit import HOST

    Site.open().audit.record(event, HOST, **details)
