"""The accounts by alias. Each is kept connected for as long as the vault has its key."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Callable
from typing import Any

from sidecar import rpc
from sidecar.errors import CodedError
from sidecar.files import replace_file
from sidecar.home import Home

from .client import LOGGED_OUT, Account
from .files import Files

log = logging.getLogger(__name__)
READY_SECONDS, FIRST_PAUSE, LONGEST_PAUSE = 10, 0.5, 30
PENDING = "+login"  # after an alias, while its login is under way


class Accounts:
    def __init__(self, home: Home, tasks: asyncio.TaskGroup) -> None:
        self.folder, self.files, self.tasks = home.folder("account"), Files(home.folder("account", "files")), tasks
        self.by_alias: dict[str, Account] = {}
        self.pending: dict[str, Account] = {}  # login.py connects these
        self.on_open: list[Callable[[Account], None]] = []  # called before it connects
        self._vault, self._tunnel = rpc.Client(home.socket("mtproto", "keys"), 30), home.socket("mtproto", "tunnel")
        self._connections: dict[str, asyncio.Task[None]] = {}
        self._bots_file = self.folder / "bots.json"
        self._bots: dict[int, str] = dict(json.loads(self._bots_file.read_bytes())) if self._bots_file.exists() else {}

    async def start(self) -> None:
        for alias, stored in (await self._vault.call("load")).items():
            self.open(alias, stored)

    def set_bot(self, id: int, username: str) -> None:  # noqa: A002
        if self._bots.get(id) != username:
            self._bots[id] = username
            replace_file(self._bots_file, json.dumps(list(self._bots.items())).encode())

    def logged_in(self) -> dict[str, Account]:
        return dict(self.by_alias)

    def listing(self) -> list[dict[str, Any]]:
        return [
            {"alias": alias, **each.stored["user"], "connected": each.ready.is_set(), "problem": each.problem}
            for alias, each in self.logged_in().items()
        ]

    async def logged_out(self) -> dict[str, str]:
        """What to tell the admin, by alias. The dead key is noted, so that this lasts until a login brings another."""
        for each in self.logged_in().values():
            refused = each.logged_out or isinstance(each._updates_error, LOGGED_OUT)
            if refused and each.stored.get("dead key") != each.stored["key"]:
                each.stored["dead key"] = each.stored["key"]
                await self.store(each.alias, each.stored)
        return {
            alias: f"The Telegram account {alias} is logged out. Run `relayctl account login`."
            for alias, each in self.by_alias.items()
            if each.stored.get("dead key") == each.stored["key"]
        }

    async def choose(self, alias: str | None, writes: bool) -> Account:
        """A read may leave the account out, and gets the first."""
        if not (accounts := self.logged_in()):
            raise CodedError("auth_required", "No account is logged in. The owner runs `relayctl account login`.")
        if (alias and alias not in accounts) or (not alias and writes and len(accounts) > 1):
            raise CodedError("invalid_argument", f"Name the account: {' or '.join(accounts)}.")
        return await self.connected(accounts[alias or next(iter(accounts))])

    async def connected(self, account: Account) -> Account:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(account.ready.wait(), READY_SECONDS)
            return account
        raise CodedError("unavailable", f"{account.alias} is not connected to Telegram. {account.problem}")

    def open(self, alias: str, stored: dict[str, Any]) -> None:
        account = Account(alias, stored, self.folder, self._tunnel, self._bots, self.files)
        if alias.endswith(PENDING):
            self.pending[alias.removesuffix(PENDING)] = account
            return
        self.by_alias[alias] = account
        for prepare in self.on_open:
            prepare(account)
        self._connections[alias] = self.tasks.create_task(self._keep(account))

    async def save(self, account: Account) -> None:
        account.stored |= account.session.for_the_vault()
        await self.store(account.alias, account.stored)

    async def store(self, alias: str, stored: dict[str, Any] | None) -> None:
        await self._vault.call("save", alias=alias, stored=stored)

    async def close(self, alias: str) -> None:
        if alias.endswith(PENDING) and (login := self.pending.pop(alias.removesuffix(PENDING), None)):
            await login.disconnect()
        elif self.by_alias.pop(alias, None):
            (connection := self._connections.pop(alias)).cancel()
            await asyncio.wait([connection])

    async def forget(self, alias: str) -> None:
        await self.store(alias, None)
        await self.close(alias)
        for path in self.folder.glob(f"{alias}.session*"):
            path.unlink()

    async def _keep(self, account: Account) -> None:
        pause = FIRST_PAUSE
        while True:
            try:
                await account.connect()
                if account.session.for_the_vault()["key"] != account.stored["key"]:  # another data centre's
                    await self.save(account)
                account.ready.set()
                account.problem, pause = "", FIRST_PAUSE
                await account.disconnected
            except Exception as error:  # one account must not stop the rest
                account.problem = str(error) or type(error).__name__
                log.warning("%s: %s", account.alias, account.problem)
            finally:
                account.ready.clear()
                await account.disconnect()
            await asyncio.sleep(pause := min(2 * pause, LONGEST_PAUSE))
