"""Logging in and out. A login has a key of its own until it succeeds, so a failed one harms no account."""

import asyncio
import base64
import contextlib
import re
import time
from collections.abc import AsyncIterator
from typing import Any

from telethon import errors, events, functions, types, utils

from sidecar.errors import CodedError, PlainError

from .accounts import PENDING, Accounts
from .client import Account
from .views import Json

ALIAS, LONGEST_WAIT = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}"), 20
REFUSALS = {
    errors.SessionPasswordNeededError: ("password_required", "It has a two-step password. Give it by --password-env."),
    errors.PasswordHashInvalidError: ("password_required", "That is not the two-step password."),
    errors.PhoneCodeInvalidError: ("code_invalid", "That is not the code that Telegram sent."),
    errors.PhoneCodeExpiredError: ("auth_required", "The code has expired. Ask for a new one."),
    errors.PhoneNumberUnoccupiedError: ("auth_required", "That number has no account. Sign up in a Telegram app."),
    errors.PhoneNumberInvalidError: ("invalid_argument", "Telegram knows no such number. Include the country code."),
    errors.ApiIdInvalidError: ("invalid_argument", "Telegram refuses that API id and hash. See my.telegram.org."),
}


class Logins:
    """Each step returns the account, with its `id`, or what the next step needs."""

    def __init__(self, accounts: Accounts) -> None:
        self._accounts, self._turn = accounts, asyncio.Lock()
        self._scanned: dict[str, tuple[asyncio.Event, float]] = {}  # and when the code expires

    async def begin(self, alias: str, api_id: int = 0, api_hash: str = "") -> None:
        if not ALIAS.fullmatch(alias):
            raise CodedError("invalid_argument", "An alias is up to 32 lower-case letters, digits, - and _.")
        known = [each.stored for each in self._accounts.by_alias.values()]
        if known and not (api_id or api_hash):
            api_id, api_hash = known[0]["api_id"], known[0]["api_hash"]
        if not (0 < api_id < 2**31 and re.fullmatch(r"[0-9a-fA-F]{32}", api_hash)):
            raise CodedError("invalid_argument", "Give --api-id and --api-hash-env (32 digits), from my.telegram.org.")
        async with self._turn:
            old = self._accounts.pending.get(alias)
            kept = {name: old.stored[name] for name in ("centre", "key") if name in old.stored} if old else {}
            await self._accounts.forget(alias + PENDING)
            self._scanned.pop(alias, None)
            self._accounts.open(alias + PENDING, kept | {"api_id": api_id, "api_hash": api_hash})

    async def send_code(self, alias: str, phone: str) -> Json:
        if not (number := utils.parse_phone(phone)):
            raise CodedError("invalid_argument", "Give the phone number with its country code: +15551234567.")
        async with self._step(alias) as login:
            sent = await login.send_code_request(number)
            login.stored |= {"phone": number, "code_hash": sent.phone_code_hash}
            return {"alias": alias, "sent_by": type(sent.type).__name__.removeprefix("SentCodeType").lower()}

    async def verify(self, alias: str, code: str = "", password: str = "") -> Json:
        async with self._step(alias) as login:
            if not login.stored.get("needs_password"):
                if not (code and (phone := login.stored.get("phone"))):
                    raise CodedError("invalid_argument", "Give the code that `auth send-code` had Telegram send.")
                try:
                    user = await login.sign_in(phone, code, phone_code_hash=login.stored["code_hash"])
                    return await self._finish(alias, login, user)
                except errors.SessionPasswordNeededError:
                    login.stored["needs_password"] = True
            if not password:
                raise errors.SessionPasswordNeededError(None)
            return await self._finish(alias, login, await login.sign_in(password=password))

    async def qr(self, alias: str) -> Json:
        """Waits until the last code is scanned or is about to expire."""
        scanned, expires = self._scanned.get(alias, (asyncio.Event(), 0))
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(scanned.wait(), min(expires - time.time(), LONGEST_WAIT))
        scanned.clear()

        async def notice(_: Any) -> None:
            scanned.set()

        async with self._step(alias) as login:
            if alias not in self._scanned:
                login.add_event_handler(notice, events.Raw(types.UpdateLoginToken))
            answer = await login(functions.auth.ExportLoginTokenRequest(login.api_id, login.api_hash, []))
            if isinstance(answer, types.auth.LoginTokenMigrateTo):
                await login._switch_dc(answer.dc_id)
                answer = await login(functions.auth.ImportLoginTokenRequest(answer.token))
            if isinstance(answer, types.auth.LoginTokenSuccess):
                return await self._finish(alias, login, answer.authorization.user)
            self._scanned[alias] = scanned, max(answer.expires.timestamp(), time.time() + 1)
            return {"url": f"tg://login?token={base64.urlsafe_b64encode(answer.token).decode().rstrip('=')}"}

    async def probe(self, alias: str) -> None:
        """Fails unless Telegram still honours the key."""
        with (account := await self._accounts.choose(alias, writes=False)).working():
            await account.entity("me")

    async def logout(self, alias: str, forget: bool = False) -> Json:
        """A key that Telegram still honours is dropped only with `forget`."""
        if not (account := self._accounts.by_alias.get(alias)):
            raise CodedError("not_found", f"There is no account {alias[:40]!r}. See `relayctl account list`.")
        if not (revoked := await self._revoke(account)) and not forget:
            raise CodedError("unavailable", "Telegram did not end the session. Try again, or add --forget.")
        async with self._turn:
            await self._accounts.forget(alias + PENDING)
            await self._accounts.forget(alias)
        return {"alias": alias, "revoked": revoked}

    async def _revoke(self, account: Account) -> bool:
        try:
            await asyncio.wait_for((await self._accounts.connected(account))(functions.auth.LogOutRequest()), 10)
        except (errors.RPCError, PlainError, OSError) as error:
            return isinstance(error, errors.UnauthorizedError)  # it had been ended already
        return True

    @contextlib.asynccontextmanager
    async def _step(self, alias: str) -> AsyncIterator[Account]:
        async with self._turn:
            if not (login := self._accounts.pending.get(alias)):
                raise CodedError("auth_required", f"No login of {alias[:40]!r} has begun. Run `auth send-code`.")
            try:
                if not login.is_connected():
                    await login.connect()
                yield login
            except Exception as error:
                if isinstance(error, errors.SessionPasswordNeededError):
                    login.stored["needs_password"] = True
                if refusal := REFUSALS.get(type(error)):
                    raise CodedError(*refusal) from error
                plain = login._worded(error) or error
                raise (plain if isinstance(plain, CodedError) else CodedError("unavailable", str(plain))) from error
            finally:  # any step may have moved it to another data centre, with a new key
                if self._accounts.pending.get(alias) is login and login.session.auth_key:
                    await self._accounts.save(login)

    async def _finish(self, alias: str, login: Account, user: Any) -> Json:
        if (old := self._accounts.by_alias.get(alias)) and old.stored["user"]["id"] != user.id:
            await login(functions.auth.LogOutRequest())
            await self._accounts.forget(login.alias)
            raise CodedError("invalid_argument", f"{alias} is another account. Choose another --alias, or log it out.")
        who = {"id": user.id, "username": user.username, "name": utils.get_display_name(user)}
        stored = {"api_id": login.api_id, "api_hash": login.api_hash, "user": who} | login.session.for_the_vault()
        await self._accounts.store(alias, stored)
        await self._accounts.forget(login.alias)
        if old:
            await self._revoke(old)
            await self._accounts.close(alias)
        self._accounts.open(alias, stored)
        return {"alias": alias, **who}
