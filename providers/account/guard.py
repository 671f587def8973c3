"""Keeps an account away from the chats in which its owner approves things, and from login codes.

Without it the agent could tap its own cards, or take over the account. It stands under every request that Telethon
makes, so no action has to remember it. tests/test_account_guard.py holds it.
"""

import re
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from telethon import errors, functions, types, utils
from telethon.tl import TLObject

from sidecar.errors import CodedError

TELEGRAM, BOTFATHER, VERIFICATION_CODES = 777_000, 93_372_553, 489_000
READS = re.compile(r"Get|Search|Check|Resolve|CanSend|Save(Big)?FilePart|ExportAuthorization")
FRESH_FOR_READS, FRESH_FOR_WRITES, PAGE = 30, 0.5, 100
HIDDEN = (
    "That touches a chat of this bot's, BotFather's or one with login codes, or names the bot. "
    "No action may, and no setting changes that."
)
# Their `id` is no message of a chat's history.
OTHER_IDS = re.compile(r"Scheduled|QuickReply|DialogFilter|FeaturedStickers|GetChats")
BY_NUMBER = (types.InputMessageID, types.InputMessageReplyTo, types.InputMessageCallbackQuery)
KEPT = {"id", "peer_id", "from_id", "date", "out"}  # of a hidden message, since Telethon pages by them


def only_reads(request: Any) -> bool:
    return bool(READS.match(type(request).__name__))


class Guard:
    def __init__(self, bots: dict[int, str], ask: Callable[[Any], Awaitable[Any]]) -> None:
        """`bots` has the username of each bot that the relay has been. `ask` goes to Telegram unguarded."""
        self._bots, self._ask = bots, ask
        self._bot_users: dict[int, Any] = {}
        self._groups: set[int] = set()
        self._looked_at = float("-inf")

    def hides_chat(self, chat: int) -> bool:
        return chat in (TELEGRAM, BOTFATHER, VERIFICATION_CODES) or chat in self._bots or chat in self._groups

    def hides(self, message: Any) -> bool:
        """Also what was forwarded or quoted from such a chat."""
        forward, reply = getattr(message, "fwd_from", None), getattr(message, "reply_to", None)
        peers = [message.peer_id, getattr(message, "from_id", None), getattr(reply, "reply_to_peer_id", None)]
        for header in filter(None, (forward, getattr(reply, "reply_from", None))):
            peers += [header.from_id, header.saved_from_peer]
        chats = [utils.get_peer_id(each) for each in peers if each]
        return hasattr(message, "_blanked") or any(map(self.hides_chat, chats))

    async def look(self, seconds: float = FRESH_FOR_READS) -> None:
        """Asks Telegram which groups the account shares with the bot: anyone may add a bot to one."""
        if not self._bots:
            raise CodedError("unavailable", "The relay has not yet said which bot it is. Try again.")
        if (started := time.monotonic()) - self._looked_at > seconds or self._bots.keys() - self._bot_users.keys():
            self._groups = {group for bot in list(self._bots) async for group in self._shared_with(bot)}
            self._looked_at = started

    async def check(self, request: Any) -> None:
        if type(request).__module__ == functions.updates.__name__:  # Telethon's own, whose results are scrubbed
            return
        parts = list(_parts(request))
        chats = {chat for part in parts for chat in _chats_named(part)}
        if not only_reads(request) and any(chat < 0 for chat in chats):
            await self.look(FRESH_FOR_WRITES)
        words = "\n".join(value for part in parts for value in vars(part).values() if isinstance(value, str)).lower()
        if any(map(self.hides_chat, chats)) or (not only_reads(request) and self._names_the_bot(words)):
            raise CodedError("forbidden", HIDDEN)
        # Outside channels, a message's number alone finds it, whichever chat the request names.
        if not isinstance(request, functions.messages.GetMessagesRequest) and (numbers := _numbers(request, parts)):
            found = await self._ask(functions.messages.GetMessagesRequest(list(map(types.InputMessageID, numbers))))
            if any(map(self.hides, found.messages)):
                raise CodedError("forbidden", HIDDEN)

    def scrub(self, result: Any) -> None:
        for part in _parts(result):
            if isinstance(part, types.Message | types.MessageService) and self.hides(part):
                for name in vars(part).keys() - KEPT:
                    if not name.startswith("_"):
                        setattr(part, name, None)
                part.message, part._blanked = "", True
            elif getattr(part, "draft", None) and self.hides_chat(utils.get_peer_id(part.peer)):
                part.draft = None
            elif isinstance(part, types.UpdateServiceNotification):  # it can carry a login code
                part.message, part.entities = "", []

    def _names_the_bot(self, words: str) -> bool:
        """A mention summons it into any chat, as a guest, with the owner as the sender."""
        return any(re.search(rf"@{name.lower()}\b", words) for name in self._bots.values())

    async def _shared_with(self, bot: int) -> Any:
        if bot not in self._bot_users:
            try:
                found = (await self._ask(functions.contacts.ResolveUsernameRequest(self._bots[bot]))).users
            except errors.UsernameNotOccupiedError:  # a bot that has been deleted
                found = []
            self._bot_users[bot] = next((utils.get_input_user(each) for each in found if each.id == bot), None)
        last = 0
        while user := self._bot_users[bot]:
            chats = (await self._ask(functions.messages.GetCommonChatsRequest(user, last, PAGE))).chats
            for chat in chats:
                yield utils.get_peer_id(chat)
            if len(chats) < PAGE:
                return
            last = chats[-1].id


def _parts(value: Any) -> Iterator[Any]:
    """Every object in a request or a result. A place in a list of chats, or in a folder, opens no chat."""
    waiting = [value]
    while waiting:
        if isinstance(each := waiting.pop(), list | tuple):
            waiting += each
        elif isinstance(each, TLObject):
            yield each
            waiting += [
                inner
                for name, inner in vars(each).items()
                if inner
                and name[0] != "_"
                and name not in ("offset_peer", "pinned_peers", "include_peers", "exclude_peers")
            ]


def _chats_named(part: Any) -> Iterator[int]:
    for name, kind in (("user_id", types.PeerUser), ("chat_id", types.PeerChat), ("channel_id", types.PeerChannel)):
        if isinstance(number := getattr(part, name, None), int):
            yield utils.get_peer_id(kind(number))


def _numbers(request: Any, parts: list[Any]) -> list[int]:
    """The messages that it names in private chats and small groups."""
    source = next(filter(None, (getattr(request, name, None) for name in ("from_peer", "peer", "channel"))), None)
    numbers: list[Any] = []
    for part in parts:
        if hasattr(getattr(part, "reply_to_peer_id", None) or getattr(part, "peer", None) or source, "channel_id"):
            continue
        numbers += [getattr(part, name, None) for name in ("msg_id", "reply_to_msg_id")]
        of_messages = type(part).__module__ == functions.messages.__name__ and not OTHER_IDS.search(type(part).__name__)
        if of_messages or isinstance(part, BY_NUMBER):
            numbers.append(getattr(part, "id", None))
    flat = [each for number in numbers for each in (number if isinstance(number, list) else [number])]
    return [each for each in flat if isinstance(each, int) and each]
