"""Logging in from nothing, with a real key exchange."""

import asyncio
import base64
import contextlib

import pytest
from telethon import TelegramClient, functions

from providers.account.accounts import Accounts
from providers.account.login import Logins as SidecarsLogins
from sidecar.errors import CodedError
from sidecar.sealed import SealedStore

from .rig.account import ME, SECOND, open_sidecar
from .rig.login import API_HASH, API_ID, CODE, PHONE, Logins
from .rig.mtproto import RpcError


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TelegramClient, "_config", None)  # Telethon keeps the data centres on the class
        async with open_sidecar(tmp_path_factory.mktemp("login"), patch, ()) as sidecar:
            sidecar.control = type(sidecar.control)(sidecar.control.path, patience=60)
            yield sidecar


@pytest.fixture
def sidecar(running):
    running.telegram.reset()
    yield running
    assert not running.telegram.server.faults


def vault(sidecar):
    return SealedStore(sidecar.home, "vault").entries().get("/accounts", {})


async def send_code(sidecar, alias):
    await sidecar.control.call("begin", alias=alias, api_id=API_ID, api_hash=API_HASH)
    return await sidecar.control.call("send_code", alias=alias, phone=PHONE)


async def log_in(sidecar, alias):
    await send_code(sidecar, alias)
    return await sidecar.control.call("verify", alias=alias, code=CODE)


@contextlib.contextmanager
def refused(code):
    with pytest.raises(CodedError) as caught:
        yield
    assert caught.value.code == code, caught.value


async def test_a_login_in_another_data_centre_survives_a_restart_and_needs_the_right_password(sidecar):
    Logins(sidecar.telegram, password="pass phrase é", moves=True)
    assert (await send_code(sidecar, "moved"))["sent_by"] == "app"
    assert "moved" not in vault(sidecar)
    async with asyncio.TaskGroup() as tasks:  # a second sidecar, which has only what the vault has
        (accounts := Accounts(sidecar.home, tasks)).folder = sidecar.home.folder("restarted")
        await accounts.start()
        try:
            logins = SidecarsLogins(accounts)
            with refused("code_invalid"):
                await logins.verify("moved", "11111")
            with refused("password_required"):
                await logins.verify("moved", CODE)
            with refused("password_required"):
                await logins.verify("moved", CODE, "wrong")
            assert (await logins.verify("moved", password="pass phrase é"))["id"] == ME.id
            await logins.probe("moved")
        finally:
            for alias in [*accounts.by_alias, "moved+login"]:
                await accounts.close(alias)
    key = bytes.fromhex((stored := vault(sidecar)["moved"])["key"])
    assert stored["centre"][0] == 4 and sidecar.telegram.owners[key] is ME and "moved+login" not in vault(sidecar)
    on_disk = b"".join(each.read_bytes() for each in sidecar.home.root.rglob("*") if each.is_file())
    assert key not in on_disk and key.hex().encode() not in on_disk and API_HASH.encode() not in on_disk


async def test_a_qr_code_is_renewed_until_it_is_scanned(sidecar):
    logins = Logins(sidecar.telegram, moves=True, lifetime=0)
    await sidecar.control.call("begin", alias="scanned", api_id=API_ID, api_hash=API_HASH)
    urls = [(await sidecar.control.call("qr", alias="scanned"))["url"] for _ in range(2)]
    assert [base64.urlsafe_b64decode(each.removeprefix("tg://login?token=")) for each in urls] == logins.tokens
    logins.scan()
    assert (await sidecar.control.call("qr", alias="scanned"))["id"] == ME.id
    assert (await sidecar.call("get_messages", chat="@alice", account="scanned"))["items"] == []


async def test_only_a_whole_login_of_the_same_person_replaces_an_account(sidecar):
    logins = Logins(sidecar.telegram)
    await log_in(sidecar, "kept")
    before, logins.owner = vault(sidecar)["kept"], SECOND
    await send_code(sidecar, "kept")
    with refused("code_invalid"):
        await sidecar.control.call("verify", alias="kept", code="11111")
    with refused("invalid_argument"):
        await sidecar.control.call("verify", alias="kept", code=CODE)
    await sidecar.control.call("probe", alias="kept")
    assert vault(sidecar)["kept"] == before and SECOND not in sidecar.telegram.owners.values()
    logins.owner = ME
    await log_in(sidecar, "kept")
    await sidecar.control.call("probe", alias="kept")
    assert bytes.fromhex(before["key"]) not in sidecar.telegram.owners


async def test_a_key_is_forgotten_only_once_telegram_has_revoked_it(sidecar):
    Logins(sidecar.telegram)
    await log_in(sidecar, "gone")
    key, script = bytes.fromhex(vault(sidecar)["gone"]["key"]), dict(sidecar.telegram.script)

    def refuse(_):
        raise RpcError(400, "NOT_NOW")

    sidecar.telegram.script[functions.auth.LogOutRequest] = refuse
    with refused("unavailable"):
        await sidecar.control.call("logout", alias="gone")
    assert "gone" in vault(sidecar)
    sidecar.telegram.script = script
    assert (await sidecar.control.call("logout", alias="gone"))["revoked"]
    assert key not in sidecar.telegram.owners and "gone" not in vault(sidecar)
    assert not list(sidecar.home.root.glob("account/gone*"))


@pytest.mark.parametrize("alias", ["../main", "", "Main", "a*", "a+login", "a" * 33, "a\n"])
async def test_an_alias_is_a_plain_name(sidecar, alias):
    with refused("invalid_argument"):
        await sidecar.control.call("begin", alias=alias, api_id=API_ID, api_hash=API_HASH)
