"""Keeps an account away from the chats in which its owner approves things, and from login codes.

Without it the agent could tap its own cards, or take over the account. It stands under every request that Telethon
makes, so no action has to remember it. tests/test_account_guard.py and test_account_raw.py hold it.
"""

import asyncio
import html
import re
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from telethon import errors, functions, types, utils
from telethon.tl import TLObject

from sidecar.errors import CodedError

TELEGRAM, BOTFATHER, VERIFICATION_CODES = 777_000, 93_372_553, 489_000
READS = re.compile(
    r"Get(?!(Bot)?CallbackAnswer|Located)|Search|Check|Resolve|CanSend|Save(Big)?FilePart|ExportAuthorization"
)
SPEAKS = re.compile(r"Send(?!Reaction|Vote)|(Forward|Edit)Message")
FRESH_FOR_READS, FRESH_FOR_WRITES, PAGE = 30, 0.5, 100
HIDDEN = (
    "That touches a chat of this bot's, BotFather's or one with login codes, or names the bot. "
    "No action may, and no setting changes that."
)
# Their `id` is no message of a chat's history.
OTHER_IDS = re.compile(r"Scheduled|QuickReply|DialogFilter|FeaturedStickers|GetChats")
FETCHES = (functions.messages.GetMessagesRequest, functions.channels.GetMessagesRequest)  # their results are scrubbed
MESSAGES = (types.Message, types.MessageService, types.EphemeralMessage)
SHORT_MESSAGES = (types.UpdateShortMessage, types.UpdateShortChatMessage)
PLACES = ("offset_peer", "pinned_peers", "include_peers", "exclude_peers")
KEPT = {"id", "peer_id", "from_id", "date", "out"}  # of a hidden message, since Telethon pages by them


def only_reads(request: Any) -> bool:
    return bool(READS.match(type(request).__name__))


def joins(request: Any) -> bool:
    return bool(re.match(r"JoinCha|ImportChatInvite|MigrateChat", type(request).__name__))


class Guard:
    def __init__(self, bots: dict[int, str], ask: Callable[[Any], Awaitable[Any]]) -> None:
        """`bots` has the username of each bot that the relay has been. `ask` goes to Telegram unguarded."""
        self._bots, self._ask = bots, ask
        self._bot_users: dict[tuple[int, str], Any] = {}  # by name too: an outdated one finds nobody
        self._groups: set[int] = set()
        self._harmless: deque[int] = deque(maxlen=PAGE)  # inline queries, none of whose results names the bot
        self._looked_at, self._looking = float("-inf"), asyncio.Lock()

    def hides_chat(self, chat: int) -> bool:
        return chat in (TELEGRAM, BOTFATHER, VERIFICATION_CODES) or chat in self._bots or chat in self._groups

    def hides(self, message: Any) -> bool:
        """Also what was forwarded or quoted from such a chat."""
        forward, reply = getattr(message, "fwd_from", None), getattr(message, "reply_to", None)
        peers = [getattr(message, name, None) for name in ("peer_id", "from_id", "via_bot_id")]
        peers.append(getattr(reply, "reply_to_peer_id", None))
        for header in filter(None, (forward, getattr(reply, "reply_from", None))):
            peers += [header.from_id, header.saved_from_peer, header.saved_from_id]
        chats = [utils.get_peer_id(each) for each in peers if each]
        return hasattr(message, "_blanked") or any(map(self.hides_chat, chats))

    async def look(self, seconds: float = FRESH_FOR_READS) -> None:
        """Asks Telegram which groups the account shares with the bot: anyone may add a bot to one."""
        if not self._bots:
            raise CodedError("unavailable", "The relay has not yet said which bot it is. Try again.")
        oldest = time.monotonic() - seconds
        async with self._looking:  # or an older answer could replace a newer one
            if self._looked_at < oldest or self._bots.items() - self._bot_users.keys():
                started, self._looked_at = time.monotonic(), float("-inf")
                self._groups = {group for bot in list(self._bots.items()) async for group in self._shared_with(bot)}
                self._looked_at = started

    async def check(self, request: Any) -> None:
        if type(request).__module__ == functions.updates.__name__:  # Telethon's own, whose results are scrubbed
            return
        parts, writes = list(_parts(request)), not only_reads(request)
        chats = {chat for part in parts for chat in _chats_named(part)}
        if writes and any(chat < 0 for chat in chats):
            await self.look(FRESH_FOR_WRITES)
        if any(map(self.hides_chat, chats)) or (writes and self._names_the_bot(parts)):
            raise CodedError("forbidden", HIDDEN)
        if any(isinstance(part, types.InputReplyToEphemeralMessage) for part in parts):  # whose, nothing can tell
            raise CodedError("forbidden", HIDDEN)
        if (
            isinstance(request, functions.messages.SendInlineBotResultRequest)
            and request.query_id not in self._harmless
        ):
            raise CodedError("forbidden", "A result of that inline query names the bot, or the query is too old.")
        await self._check_membership(request)
        for fetch in _fetches(request, parts):
            found = (await self._ask(fetch)).messages
            copies = isinstance(request, functions.messages.ForwardMessagesRequest)  # which can pass for the owner's
            if any(map(self.hides, found)) or (copies and self._names_the_bot(list(_parts(found)))):
                raise CodedError("forbidden", HIDDEN)

    def scrub(self, result: Any) -> None:
        for part in _parts(result):
            if isinstance(part, MESSAGES) and self.hides(part):
                for name in vars(part).keys() - KEPT:
                    if not name.startswith("_"):
                        setattr(part, name, None)
                part.message, part._blanked = "", True
            elif isinstance(part, SHORT_MESSAGES) and any(
                [self.hides(part), *map(self.hides_chat, _chats_named(part))]
            ):
                part.message, part.entities, part.reply_to = "", None, None
            elif getattr(part, "draft", None) and self.hides_chat(utils.get_peer_id(part.peer)):
                part.draft = None
            elif isinstance(part, types.messages.BotResults) and not self._names_the_bot(list(_parts(part.results))):
                self._harmless.append(part.query_id)
            elif isinstance(part, types.UpdateServiceNotification):  # it can carry a login code
                part.message, part.entities = "", []

    async def _check_membership(self, request: Any) -> None:
        """A channel's discussion group takes comments from outsiders, but is among the shared ones only for members."""
        to = getattr(request, "to_peer", None) or getattr(request, "peer", None)
        if hasattr(to, "channel_id") and SPEAKS.match(type(request).__name__):
            found = await self._ask(functions.channels.GetChannelsRequest([utils.get_input_channel(to)]))
            if any(getattr(each, "left", False) and each.megagroup and not each.monoforum for each in found.chats):
                raise CodedError("forbidden", "Join that group first. Only a member can tell whether the bot is in it.")

    def _names_the_bot(self, parts: list[Any]) -> bool:
        """A mention summons it into any chat, as a guest, with the owner as the sender."""
        texts = [value.lower() for part in parts for value in vars(part).values() if isinstance(value, str)]
        more = [each.username for user in self._bot_users.values() for each in getattr(user, "usernames", None) or ()]
        names = [name.lower() for name in (*self._bots.values(), *more)]
        if any("RichMessage" in type(part).__name__ for part in parts):  # Telegram puts its pieces together
            letters = re.sub(r"[^a-z0-9@]", "", html.unescape(re.sub(r"<[^<>]*>", "", "".join(texts))).lower())
            if any(f"@{name.replace('_', '')}" in letters for name in names):
                return True
        return any(re.search(rf"@{name}\b", text, re.ASCII) for name in names for text in texts)

    async def _shared_with(self, bot: tuple[int, str]) -> Any:
        if bot not in self._bot_users:
            try:
                found = (await self._ask(functions.contacts.ResolveUsernameRequest(bot[1]))).users
            except errors.UsernameNotOccupiedError:  # a bot that has been deleted
                found = []
            self._bot_users[bot] = next((each for each in found if each.id == bot[0]), None)
        last = 0
        while user := self._bot_users[bot]:
            request = functions.messages.GetCommonChatsRequest(utils.get_input_user(user), last, PAGE)
            chats = (await self._ask(request)).chats
            for chat in chats:
                yield utils.get_peer_id(chat)
            if len(chats) < PAGE:
                return
            last = chats[-1].id


def _parts(value: Any) -> Iterator[Any]:
    """Every object in a request or a result, in order. A place in a list of chats, or in a folder, opens no chat."""
    waiting = [value]
    while waiting:
        if isinstance(each := waiting.pop(), list | tuple):
            waiting += reversed(each)
        elif isinstance(each, TLObject):
            yield each
            waiting += [
                inner for name, inner in reversed(vars(each).items()) if inner and name[0] != "_" and name not in PLACES
            ]


def _ids(part: Any, *names: str) -> list[int]:
    values = [getattr(part, name, None) for name in names]
    flat = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return [each for each in flat if isinstance(each, int) and each]


def _chats_named(part: Any) -> Iterator[int]:
    users = _ids(part, "user_id", "bot_id", *["id"] * isinstance(part, functions.contacts.EditCloseFriendsRequest))
    groups = _ids(part, "chat_id", "chats", *["id"] * isinstance(part, functions.messages.GetChatsRequest))
    channels = _ids(part, "channel_id", "chats")
    for kind, numbers in ((types.PeerUser, users), (types.PeerChat, groups), (types.PeerChannel, channels)):
        yield from (utils.get_peer_id(kind(number)) for number in numbers)


def _fetches(request: Any, parts: list[Any]) -> Iterator[Any]:
    """Requests for the messages that it names. Outside channels a number alone finds one, whichever chat is named."""
    for part in () if isinstance(request, FETCHES) else parts:
        by_id = type(part).__module__ in (functions.messages.__name__, functions.channels.__name__)
        by_id = by_id and not OTHER_IDS.search(type(part).__name__)
        numbers = _ids(part, "msg_id", "reply_to_msg_id", "offer_msg_id", "request_msg_id", *["id"] * by_id)
        places = [getattr(part, name, None) for name in ("reply_to_peer_id", "from_peer", "peer", "channel")]
        if isinstance(part, types.InputReplyToMessage):
            places += [getattr(request, name, None) for name in ("to_peer", "peer")]
        place = next((each for each in places if each and not isinstance(each, types.InputPeerEmpty)), None)
        for start in range(0, len(numbers), PAGE):
            some = list(map(types.InputMessageID, numbers[start : start + PAGE]))
            if hasattr(place, "channel_id"):
                yield functions.channels.GetMessagesRequest(utils.get_input_channel(place), some)
            else:
                yield functions.messages.GetMessagesRequest(some)
