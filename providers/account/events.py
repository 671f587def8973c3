"""Turns Telegram's updates into the events that the relay wants. Pushed updates pass no guard, so it is asked here."""

import asyncio
import contextlib
import hashlib
import json
import logging
import re
import time
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from telethon import errors, events, types, utils

from sidecar.errors import PlainError
from sidecar.files import replace_file

from . import views
from .accounts import Accounts
from .client import Account
from .spool import Spool
from .views import Json

log = logging.getLogger(__name__)
Read = Callable[[Account, Any], Awaitable[None]]
REFUSALS = (PlainError, errors.RPCError, ValueError)
CHAT_ACTIONS = ("user_joined", "user_added", "user_left", "user_kicked", "created", "new_title", "new_photo", "new_pin")
LONGEST_QUOTE, RETRY_SECONDS = 2000, 2


class Events:
    def __init__(self, accounts: Accounts) -> None:
        self._accounts, self._spool = accounts, Spool(accounts.folder / "events.db")
        self._file, self._came = accounts.folder / "wanted.json", asyncio.Event()
        # Pairs of an account (its alias, its id, or "" for any) and a kind. They outlast the relay's downtime.
        self._wanted: list[list[Any]] = json.loads(self._file.read_bytes()) if self._file.exists() else []
        accounts.on_open.append(self._listen)

    async def take(self, wanted: list[list[Any]], done: list[str], seconds: float) -> list[Json]:
        """An event is handed out again until its id comes back in `done`."""
        if wanted != self._wanted:
            self._wanted = wanted
            replace_file(self._file, json.dumps(wanted).encode())
        self._spool.forget(done) if wanted else self._spool.clear()
        self._came.clear()
        if not self._spool.waiting():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._came.wait(), seconds)
        return self._spool.waiting()

    def _listen(self, account: Account) -> None:
        backlog: deque[tuple[Read, Any]] = deque()

        async def note(read: Read, event: Any) -> None:
            """Telethon cancels its handlers when the link drops, yet counts their updates as seen."""
            backlog.append((read, event))
            if len(backlog) == 1:
                self._accounts.tasks.create_task(self._work_off(account, backlog))

        for builder, read in (
            (events.NewMessage(), self._new),
            (events.MessageEdited(), self._edited),
            (events.MessageDeleted(), self._deleted),
            (events.MessageRead(inbox=None), self._read),
            (events.Raw(types.UpdateMessageReactions), self._reaction),
            (events.ChatAction(), self._chat_action),
        ):
            account.add_event_handler(partial(note, read), builder)

    async def _work_off(self, account: Account, backlog: deque[tuple[Read, Any]]) -> None:
        """Later updates wait behind one that the guard cannot judge yet."""
        while backlog:
            wanted = self._kinds(account) and self._accounts.by_alias.get(account.alias) is account
            if not wanted or await self._handled(account, *backlog[0]):
                backlog.popleft()
            else:
                await asyncio.sleep(RETRY_SECONDS)

    async def _handled(self, account: Account, read: Read, event: Any) -> bool:
        looked = False
        try:
            await account.guard.look()
            looked = True
            await read(account, event)
        except asyncio.CancelledError:  # also how Telethon ends a request that is under way as it disconnects
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return False
        except Exception as error:  # one update must not stop the sidecar
            if not looked or isinstance(error, OSError | EOFError):
                return False
            log.exception("An update for %s failed.", account.alias)
        return True

    def _kinds(self, account: Account) -> set[str]:
        user = account.stored.get("user")
        return {kind for who, kind in self._wanted if user and who in ("", account.alias, user["id"])}

    def _add(self, account: Account, kind: str, chat: int, key: str, **details: Any) -> None:
        if account.guard.hides_chat(chat):
            return
        kinds, who = self._kinds(account), {"account": account.alias, "account_id": account.stored["user"]["id"]}
        event = {"id": key, "type": kind, **who, "chat_id": chat, "received_at": time.time(), **details}
        if kind in kinds or (kind == "message_new" and "user_mode" in kinds):
            self._spool.add(key, chat, event)
            self._came.set()
        elif kind == "message_new" and "message_deleted" in kinds:
            self._spool.add(key, chat, None)

    async def _new(self, account: Account, event: Any) -> None:
        if not account.guard.hides(message := event.message):
            key = _key(account, "new", message.chat_id if message.is_channel else 0, message.id)
            traits = await self._traits(account, message)
            self._add(account, "message_new", message.chat_id, key, message=views.message(message), traits=traits)

    async def _edited(self, account: Account, event: Any) -> None:
        """Outside channels, a reaction comes as an edit too."""
        if account.guard.hides(message := event.message):
            return
        if message.edit_date and not message.edit_hide:
            key = _key(account, "edit", message.chat_id, message.id, message.edit_date, message.message)
            self._add(account, "message_edited", message.chat_id, key, message=views.message(message))
        elif message.reactions:
            self._reacted(account, message.chat_id, message.id, message.reactions)

    async def _deleted(self, account: Account, event: Any) -> None:
        """Outside channels Telegram names no chat, and it may be a hidden one, so only a message seen here counts."""
        for number in event.deleted_ids:
            if chat := event.chat_id or self._spool.chat_of(_key(account, "new", 0, number)):
                self._add(account, "message_deleted", chat, _key(account, "deleted", chat, number), message_id=number)

    async def _read(self, account: Account, event: Any) -> None:
        if event.chat_id and not event.contents:
            key = _key(account, "read", event.chat_id, event.max_id, event.outbox)
            self._add(account, "message_read", event.chat_id, key, up_to=event.max_id, by_them=bool(event.outbox))

    async def _reaction(self, account: Account, update: Any) -> None:
        self._reacted(account, utils.get_peer_id(update.peer), update.msg_id, update.reactions)

    def _reacted(self, account: Account, chat: int, number: int, reactions: Any) -> None:
        counts = [{"emoji": getattr(it.reaction, "emoticon", "custom"), "count": it.count} for it in reactions.results]
        key = _key(account, "reaction", chat, number, views.plain(reactions))
        self._add(account, "reaction", chat, key, message_id=number, reactions=counts)

    async def _chat_action(self, account: Account, event: Any) -> None:
        if not (event.action_message and account.guard.hides(event.action_message)):
            action = next((name for name in CHAT_ACTIONS if getattr(event, name)), "other")
            key = _key(account, "action", bytes(event.original_update))
            details = views.present(action=action, user_ids=event.user_ids, title=event.new_title)
            self._add(account, "chat_action", event.chat_id, key, **details)

    async def _traits(self, account: Account, message: Any) -> Json:
        """What rules and user mode decide by. A sender who cannot be looked up is not taken for a person."""
        with contextlib.suppress(*REFUSALS):
            await message.get_sender()
        sender, reply, name = message.sender, message.reply_to, account.stored["user"].get("username")
        named = name and re.search(rf"@{name}\b", message.message, re.IGNORECASE)
        in_topic = getattr(reply, "forum_topic", False)
        traits = {
            "person": isinstance(sender, types.User) and not sender.bot,
            "ours": message.sender_id in [each["id"] for each in self._accounts.listing()],
            "post": bool(message.post),
            "via_bot": bool(message.via_bot_id),
            "addressed": bool(message.is_private or message.mentioned or named),  # a reply counts as a mention
            "date": int(message.date.timestamp()),
            "topic": (reply.reply_to_top_id or reply.reply_to_msg_id) if in_topic else 0,
            "chat_username": getattr(message.chat, "username", None),
            "sender_username": getattr(sender, "username", None),
            "quote": "",
        }
        answers = reply and (not in_topic or reply.reply_to_top_id)  # every message in a topic replies to its first
        if answers and traits["addressed"] and not message.out and "user_mode" in self._kinds(account):
            with contextlib.suppress(*REFUSALS):
                traits["quote"] = (getattr(await message.get_reply_message(), "message", "") or "")[:LONGEST_QUOTE]
        return traits


def _key(account: Account, *parts: Any) -> str:
    return hashlib.sha256(repr((account.stored["user"]["id"], *parts)).encode()).hexdigest()[:32]
