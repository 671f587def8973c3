"""Stories. Reading one does not count as a view."""

from collections.abc import AsyncIterator
from typing import Any, Literal

from pydantic import Field
from telethon import functions, types, utils

from providers.account import views
from providers.account.client import Account
from providers.account.params import Given, MessageId, Paged, Peer, WithFile
from providers.account.results import DONE, continued, fields, gathered, named
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError

from .privacy import AUDIENCES, Audience


def _story(it: Any) -> Json:
    kind = {types.MessageMediaPhoto: "photo", types.MessageMediaDocument: "video"}.get(type(getattr(it, "media", None)))
    counts = fields(getattr(it, "views", None), "views_count reactions_count")
    return fields(it, "id date expire_date caption pinned close_friends") | views.present(media=kind) | counts


@action("read", "story feed list", tlgr="story.feed.list")
async def get_story_feed(account: Account, given: Paged) -> Json:
    """List the current stories of contacts and channels."""

    async def found() -> AsyncIterator[Json]:
        request = functions.stories.GetAllStoriesRequest()
        while request:
            feed = await account(request)
            for each in feed.peer_stories:
                for author in named(account, feed, [each.peer]):
                    yield author | {"stories": list(map(_story, each.stories))}
            request = feed.has_more and functions.stories.GetAllStoriesRequest(next=True, state=feed.state)

    return await gathered(given, found())


class Author(Given):
    chat: Peer = "me"


class Stories(Author, Paged):
    kind: Literal["active", "pinned", "archive"] = "active"


@action("read", "story list CHAT", tlgr="story.list")
async def get_stories(account: Account, given: Stories) -> Json:
    """List someone's stories, without being seen as a viewer."""
    peer = await account.peer(given.chat)
    if given.kind == "active":
        found = await account(functions.stories.GetPeerStoriesRequest(peer))
        return views.sliced(given, list(map(_story, found.stories.stories)))
    ask = (
        functions.stories.GetPinnedStoriesRequest
        if given.kind == "pinned"
        else functions.stories.GetStoriesArchiveRequest
    )
    limit = min(given.limit, 100)
    stories = (await account(ask(peer, *views.position(given, 0), limit))).stories
    return continued(list(map(_story, stories)), stories[-1].id if len(stories) >= limit else None)


class Story(Author):
    story_id: MessageId


@action("read", "story get CHAT STORY_ID", tlgr="story.get")
async def get_story(account: Account, given: Story) -> Json:
    """Show one story, without being seen as a viewer."""
    found = await account(functions.stories.GetStoriesByIDRequest(await account.peer(given.chat), [given.story_id]))
    if not (found.stories and isinstance(found.stories[0], types.StoryItem)):
        raise CodedError("not_found", f"There is no story {given.story_id}.")
    return _story(found.stories[0])


class Viewers(Story, Paged):
    pass


@action("read", "story viewer list STORY_ID", tlgr="story.viewer.list")
async def get_story_viewers(account: Account, given: Viewers) -> Json:
    """List who viewed one of the account's stories."""
    peer, [offset] = await account.peer(given.chat), views.position(given, "")
    found = await account(functions.stories.GetStoryViewsListRequest(peer, given.story_id, offset, given.limit))
    viewers = (types.PeerUser(each.user_id) for each in found.views if isinstance(each, types.StoryView))
    return continued(named(account, found, viewers), found.next_offset)


class NewStory(Author, WithFile):
    caption: str | None = Field(None, max_length=2048)
    audience: Audience = "contacts"
    hours: Literal[6, 12, 24, 48] = 24
    pinned: bool = Field(False, description="Keep it on the profile")


async def _audience(_: Account, given: NewStory) -> str:
    return f"It is shown to {given.audience} for {given.hours} hours."


@action("action", "story post FILE", teleton="send_story", tlgr="story.post", settle=_audience)
async def send_story(account: Account, given: NewStory) -> Json:
    """Post a photo or video as a story."""
    peer, path = await account.peer(given.chat), account.files.path(given.file)
    attributes, mime = utils.get_attributes(str(path), supports_streaming=True)
    if not mime.startswith(("image/", "video/")):
        raise CodedError("invalid_argument", f"A story is a photo or a video, and {path.name} is {mime}.")
    file, photo = await account.upload_file(path), mime.startswith("image/")
    media = types.InputMediaUploadedPhoto(file) if photo else types.InputMediaUploadedDocument(file, mime, attributes)
    options = {"pinned": given.pinned, "caption": given.caption, "period": given.hours * 3600}
    sent = await account(functions.stories.SendStoryRequest(peer, media, [AUDIENCES[given.audience]()], **options))
    return {"id": next((each.id for each in sent.updates if isinstance(each, types.UpdateStoryID)), None)}


@action("action", "story read CHAT STORY_ID", tlgr="story.read")
async def mark_stories_read(account: Account, given: Story) -> Json:
    """Mark someone's stories as viewed up to this one, which they will see."""
    await account(functions.stories.ReadStoriesRequest(await account.peer(given.chat), given.story_id))
    return DONE


class Reaction(Story):
    emoji: str = Field(max_length=16, description="Empty takes it back")


@action("action", "story react CHAT STORY_ID EMOJI", tlgr="story.react")
async def react_to_story(account: Account, given: Reaction) -> Json:
    """React to a story with an emoji."""
    reaction = types.ReactionEmoji(given.emoji) if given.emoji else types.ReactionEmpty()
    await account(functions.stories.SendReactionRequest(await account.peer(given.chat), given.story_id, reaction))
    return DONE


class Reply(Story):
    text: str = Field(min_length=1, max_length=4096)


@action("action", "story reply CHAT STORY_ID TEXT", tlgr="story.reply")
async def reply_to_story(account: Account, given: Reply) -> Json:
    """Reply to a story with a message."""
    story = types.InputReplyToStory(peer := await account.peer(given.chat), given.story_id)
    await account(functions.messages.SendMessageRequest(peer, given.text, no_webpage=True, reply_to=story))
    return DONE


class Pin(Story):
    undo: bool = False


@action("action", "story pin STORY_ID", tlgr="story.pin story.unpin")
async def pin_story(account: Account, given: Pin) -> Json:
    """Keep a story on the profile, or take it off."""
    await account(
        functions.stories.TogglePinnedRequest(await account.peer(given.chat), [given.story_id], not given.undo)
    )
    return DONE


@action("grave", "story delete STORY_ID", tlgr="story.delete")
async def delete_story(account: Account, given: Story) -> Json:
    """Delete a story."""
    return {
        "deleted": await account(
            functions.stories.DeleteStoriesRequest(await account.peer(given.chat), [given.story_id])
        )
    }
