"""Searching messages. Telegram is asked for whole batches, and its counts are never passed on."""

from typing import Any, Literal

from pydantic import AwareDatetime, Field
from telethon import functions, types

from providers.account import messages, views
from providers.account.client import Account
from providers.account.messages import BATCH
from providers.account.params import InChat, Paged, Peer
from providers.account.table import action
from providers.account.views import Json

from .reading import newest_first

KINDS = {
    "any": types.InputMessagesFilterEmpty,
    "photo": types.InputMessagesFilterPhotos,
    "video": types.InputMessagesFilterVideo,
    "file": types.InputMessagesFilterDocument,
    "link": types.InputMessagesFilterUrl,
    "voice": types.InputMessagesFilterVoice,
    "music": types.InputMessagesFilterMusic,
    "gif": types.InputMessagesFilterGif,
    "pinned": types.InputMessagesFilterPinned,
    "mention": types.InputMessagesFilterMyMentions,
}


class Query(Paged):
    query: str = Field(min_length=1, max_length=256)


class Filtered(Paged):
    query: str = Field("", max_length=256)
    kind: Literal["any", "photo", "video", "file", "link", "voice", "music", "gif", "pinned", "mention"] = "any"
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None

    def terms(self) -> tuple[Any, ...]:
        return self.query, KINDS[self.kind](), self.since, self.until


class Search(InChat, Filtered):
    sender: Peer | None = None


async def _across_chats(account: Account, given: Paged, request: Any) -> Json:
    """The cursor is made of the last message shown: Telegram's own may be a hidden one's."""
    request.offset_rate, chat, request.offset_id = views.position(given, 0, 0, 0)
    request.offset_peer = await account.peer(chat) if chat else types.InputPeerEmpty()
    found = messages.walk(account, request)
    return await views.page(given, found, views.located, lambda it: (int(it.date.timestamp()), it.chat_id, it.id))


@action("read", "message search CHAT QUERY", teleton="search_messages", tlgr="message.search media.list")
async def search_messages(account: Account, given: Search) -> Json:
    """Search one chat's messages by words, sender or date, or list its photos, files, links, pins or mentions."""
    peer, sender = await account.peer(given.chat), await account.peer(given.sender) if given.sender else None
    request = functions.messages.SearchRequest(peer, *given.terms(), 0, 0, BATCH, 0, 0, 0, from_id=sender)
    return await newest_first(account, given, request)


@action("read", "search global QUERY", teleton="search_global", tlgr="search.global media.search")
async def search_global(account: Account, given: Filtered) -> Json:
    """Search the messages and media of all the account's chats."""
    return await _across_chats(
        account, given, functions.messages.SearchGlobalRequest(*given.terms(), 0, None, 0, BATCH)
    )


@action("read", "search post QUERY", teleton="search_posts", tlgr="search.post search.hashtag")
async def search_posts(account: Account, given: Query) -> Json:
    """Search the posts of all public channels for words or a #hashtag, without ever paying Stars for it."""
    terms = {"hashtag": given.query[1:]} if given.query.startswith("#") else {"query": given.query}
    return await _across_chats(account, given, functions.channels.SearchPostsRequest(0, None, 0, BATCH, **terms))
