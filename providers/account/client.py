"""One account: Telethon, with the guard under it."""

import asyncio
import contextlib
import re
import struct
import time
from collections.abc import Iterator
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

from telethon import TelegramClient, errors, functions, types, utils
from telethon.tl.alltlobjects import tlobjects

from sidecar.errors import CodedError, PlainError, UnreachableError

from .files import Files
from .guard import HIDDEN, Guard, joins, only_reads
from .pace import Pace
from .transport import Session, tunnel_through

FLOOD_SLEEP_SECONDS = 10  # a longer wait is reported
LOGGED_OUT = (
    errors.AuthKeyUnregisteredError,
    errors.AuthKeyDuplicatedError,
    errors.SessionRevokedError,
    errors.SessionExpiredError,
    errors.UserDeactivatedError,
    errors.UserDeactivatedBanError,
)
FLOODS = (errors.FloodWaitError, errors.FloodPremiumWaitError, errors.SlowModeWaitError)
USERNAME = re.compile(r"(?:@|(?:https?://)?(?:t|telegram)\.me/)?([a-z]\w{2,31})/?", re.ASCII | re.IGNORECASE)
written: ContextVar[list[str]] = ContextVar("written")


class Account(TelegramClient):  # type: ignore[misc]
    def __init__(
        self, alias: str, stored: dict[str, Any], folder: Path, tunnel: Path, bots: dict[int, str], files: Files
    ) -> None:
        super().__init__(
            Session(folder / alias, stored),
            stored["api_id"],
            stored["api_hash"],
            connection=tunnel_through(tunnel),
            connection_retries=2,
            flood_sleep_threshold=FLOOD_SLEEP_SECONDS,
            raise_last_call_error=True,
            sequential_updates=True,
            catch_up=True,
            device_model="relayctl",
        )
        self.alias, self.stored, self.files, self.parse_mode = alias, stored, files, None
        self.guard, self.pace = Guard(bots, partial(super()._call, self._sender)), Pace()
        self.ready, self.problem, self.logged_out = asyncio.Event(), "", False

    async def _call(self, sender: Any, request: Any, ordered: bool = False, flood_sleep_threshold: Any = None) -> Any:
        for each in (requests := request if utils.is_list_like(request) else [request]):
            await each.resolve(self, utils)
            await self.guard.check(each)
        result = await super()._call(sender, request, ordered, flood_sleep_threshold)
        written.get([]).extend(type(each).__name__ for each in requests if not only_reads(each))
        if any(map(joins, requests)):  # the bot may be in there
            await self.guard.look(0)
        self.guard.scrub(result)
        return result

    def flood_waits(self) -> dict[str, int]:
        """The seconds that Telegram still wants, by method. Until then Telethon does not send it."""
        left = {method: round(due - time.time()) for method, due in self._flood_waited_requests.items()}
        return {tlobjects[method].__name__: seconds for method, seconds in left.items() if seconds > 0}

    async def peer(self, chat: str | int) -> Any:
        """An `InputPeer`, for an id, @username, t.me link, a contact's +number, or `me`."""
        if not re.fullmatch(r"-?[0-9]{1,15}", str(chat).strip()):
            return utils.get_input_peer(await self.entity(chat))
        if not self.guard.hides_chat(int(chat)):
            with contextlib.suppress(ValueError):
                return self.session.get_input_entity(int(chat))
            async for dialog in self.iter_dialogs():  # Telegram wants an access hash, which only a listing gives
                if int(chat) in (dialog.id, dialog.entity.id):
                    return dialog.input_entity
            raise CodedError("not_found", f"This account knows no chat {chat}. Name it by its @username.")
        raise CodedError("forbidden", HIDDEN)

    async def entity(self, chat: str | int) -> Any:
        """The `User`, `Chat` or `Channel`, as it is now."""
        if (text := str(chat).strip()).lower() in ("me", "self"):
            found = (await self(functions.users.GetUsersRequest([types.InputUserSelf()])))[0]
        elif re.fullmatch(r"-?[0-9]{1,15}", text):
            found = await self.get_entity(await self.peer(text))
        elif name := USERNAME.fullmatch(text):
            found = await self._by_username(name[1].lower())
        elif re.fullmatch(r"\+[0-9 ()-]{5,25}", text):
            people = (await self(functions.contacts.GetContactsRequest(0))).users
            if not (found := next((each for each in people if each.phone == re.sub(r"\D", "", text)), None)):
                raise CodedError("not_found", f"No contact has the number {text}.")
        else:
            raise CodedError(
                "invalid_argument", f"Name a chat by id, @username, t.me link, +number or me: {text[:40]!r}"
            )
        if self.guard.hides_chat(utils.get_peer_id(found)):
            raise CodedError("forbidden", HIDDEN)
        return found

    async def _by_username(self, name: str) -> Any:
        """Telegram allows few look-ups a day, so a known owner is only asked whether the name is still theirs."""
        if known := self.session.get_entity_rows_by_username(name):
            found = await self.get_entity(self.session.get_input_entity(known[0]))
            if (found.username or "").lower() == name:
                return found
        try:
            answer = await self(functions.contacts.ResolveUsernameRequest(name))
        except (errors.UsernameNotOccupiedError, errors.UsernameInvalidError) as error:
            raise CodedError("not_found", f"Nobody has the username @{name}.") from error
        wanted = utils.get_peer_id(answer.peer)
        return next(each for each in answer.users + answer.chats if utils.get_peer_id(each) == wanted)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Words Telethon's errors. Once a write has gone through, no failure may pass for a refusal."""
        done: list[str] = []
        token = written.set(done)
        try:
            yield
        except Exception as error:
            if not (plain := self._worded(error)):
                raise
            if done and isinstance(plain, CodedError):
                raise UnreachableError(f"{', '.join(done)} went through, but then: {plain}") from error
            raise plain from error
        finally:
            written.reset(token)
            if self.session:
                self.session.save()

    def _worded(self, error: Exception) -> PlainError | None:
        if isinstance(error, PlainError):
            return error
        if isinstance(error, FLOODS):
            return CodedError("flood_wait", f"Telegram asks for a pause of {error.seconds} s.", seconds=error.seconds)
        if isinstance(error, errors.UnauthorizedError | errors.AuthKeyError):
            self.logged_out = self.logged_out or isinstance(error, LOGGED_OUT)
            return CodedError("auth_required", f"{self.alias} is logged out. Run `relayctl account login`.")
        if isinstance(error, errors.ServerError | errors.TimedOutError | OSError | EOFError):
            return UnreachableError(f"Telegram gave no answer ({error}).")
        if isinstance(error, errors.RPCError):
            return CodedError(
                "telegram_rpc", f"Telegram refused: {error}", type=type(error).__name__, status=error.code
            )
        if isinstance(error, ValueError | TypeError):  # how Telethon refuses an argument, such as a user for a channel
            return CodedError("invalid_argument", str(error))
        if isinstance(error, struct.error | OverflowError):
            return CodedError("invalid_argument", f"A number or a time is out of Telegram's range ({error}).")
        return None
