"""Groups and channels: what they are, and making, changing and deleting them."""

from typing import Annotated, Any

from pydantic import Field
from telethon import functions, types

from providers.account import views
from providers.account.client import Account
from providers.account.params import Given, InChat, Int, Paged, Peer, Username, WithFile
from providers.account.results import DONE, fields, in_sight
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError

Title = Annotated[str, Field(min_length=1, max_length=128)]
About = Annotated[str, Field(max_length=255)]


async def _in_full(account: Account, chat: str | int) -> Any:
    if isinstance(peer := await account.peer(chat), types.InputPeerChannel):
        return await account(functions.channels.GetFullChannelRequest(peer))
    if isinstance(peer, types.InputPeerChat):
        return await account(functions.messages.GetFullChatRequest(peer.chat_id))
    return await account(functions.users.GetFullUserRequest(peer))


@action("read", "chat get CHAT", teleton="get_chat_info", tlgr="chat.get")
async def get_chat_info(account: Account, given: InChat) -> Json:
    """Show a chat's details: description, member counts, slow mode, pinned message."""
    found = await _in_full(account, given.chat)
    details = "about participants_count admins_count online_count slowmode_seconds pinned_msg_id ttl_period"
    full = getattr(found, "full_chat", None) or found.full_user
    return views.entity(await account.entity(given.chat)) | fields(full, details)


@action("read", "chat discussion get CHAT", route="GET /api/chats/{chat}/linked")
async def get_linked_chat(account: Account, given: InChat) -> Json:
    """Find a channel's linked discussion group."""
    found = await account(functions.channels.GetFullChannelRequest(await account.peer(given.chat)))
    linked = in_sight(account, (each for each in found.chats if each.id == found.full_chat.linked_chat_id))
    return {"linked_chat_id": linked[0]["id"] if linked else None, "linked": linked[0] if linked else None}


@action("read", "chat admined", teleton="get_admined_channels", tlgr="profile.channel.list")
async def get_admined_channels(account: Account, given: Paged) -> Json:
    """List the public channels and groups that the account administers."""
    return views.sliced(
        given, in_sight(account, (await account(functions.channels.GetAdminedPublicChannelsRequest())).chats)
    )


class NewGroup(Given):
    title: Title
    megagroup: bool = Field(True, description="Or else a broadcast channel")


@action("action", "chat create TITLE", route="POST /api/chats", tlgr="chat.create", pace="join")
async def create_group(account: Account, given: NewGroup) -> Json:
    """Create a supergroup or a broadcast channel."""
    return await create_channel(account, NewChannel(**given.model_dump()))


class NewChannel(NewGroup):
    megagroup: bool = False
    about: About = ""


@action("action", "chat create-channel TITLE", teleton="create_channel", pace="join")
async def create_channel(account: Account, given: NewChannel) -> Json:
    """Create a channel with a description."""
    request = functions.channels.CreateChannelRequest(given.title, given.about, not given.megagroup, given.megagroup)
    return views.entity((await account(request)).chats[0])


class NewBasicGroup(Given):
    title: Title
    users: list[Peer] = Field(max_length=50)


@action("action", "chat create-basic TITLE USERS", teleton="create_group", pace="join")
async def create_basic_group(account: Account, given: NewBasicGroup) -> Json:
    """Create a small group with these people in it."""
    users = [await account.peer(each) for each in given.users]
    made = await account(functions.messages.CreateChatRequest(users, given.title))
    return views.entity(made.updates.chats[0]) | {"not_added": [each.user_id for each in made.missing_invitees]}


class Edit(InChat):
    title: Title | None = None
    about: About | None = None


@action("action", "chat edit CHAT", teleton="edit_channel_info", tlgr="chat.edit")
async def edit_chat(account: Account, given: Edit) -> Json:
    """Change a group's or channel's title or description."""
    if given.title is None and given.about is None:
        raise CodedError("invalid_argument", "Give a `title` or an `about`.")
    if isinstance(peer := await account.peer(given.chat), types.InputPeerChat) and given.title:
        await account(functions.messages.EditChatTitleRequest(peer.chat_id, given.title))
    elif given.title:
        await account(functions.channels.EditTitleRequest(peer, given.title))
    if given.about is not None:
        await account(functions.messages.EditChatAboutRequest(peer, given.about))
    return DONE


async def _put_photo(account: Account, peer: Any, photo: Any) -> Json:
    if isinstance(peer, types.InputPeerChat):
        await account(functions.messages.EditChatPhotoRequest(peer.chat_id, photo))
    else:
        await account(functions.channels.EditPhotoRequest(peer, photo))
    return DONE


class ChatPhoto(InChat, WithFile):
    pass


@action("action", "chat photo set CHAT FILE", teleton="set_chat_photo", tlgr="chat.photo.set")
async def set_chat_photo(account: Account, given: ChatPhoto) -> Json:
    """Set a group's or channel's photo."""
    peer, file = await account.peer(given.chat), await account.upload_file(account.files.path(given.file))
    return await _put_photo(account, peer, types.InputChatUploadedPhoto(file))


@action("grave", "chat photo delete CHAT", tlgr="chat.photo.delete")
async def delete_chat_photo(account: Account, given: InChat) -> Json:
    """Remove a group's or channel's photo."""
    return await _put_photo(account, await account.peer(given.chat), types.InputChatPhotoEmpty())


class Candidate(Given):
    username: Username
    chat: Peer | None = None


@action("read", "chat username get USERNAME", teleton="check_channel_username", tlgr="chat.username.get")
async def check_channel_username(account: Account, given: Candidate) -> Json:
    """Check whether a public username is available for a channel."""
    channel = await account.peer(given.chat) if given.chat else types.InputChannelEmpty()
    return {"available": await account(functions.channels.CheckUsernameRequest(channel, given.username))}


class PublicName(InChat):
    username: Username


@action(
    "grave",
    "chat username set CHAT USERNAME",
    teleton="set_channel_username",
    tlgr="chat.username.set chat.username.unset",
)
async def set_channel_username(account: Account, given: PublicName) -> Json:
    """Make a channel or group public under a username, or private with an empty one."""
    await account(functions.channels.UpdateUsernameRequest(await account.peer(given.chat), given.username))
    return DONE


class Timer(InChat):
    seconds: Int = Field(description="0 turns it off")


@action("grave", "chat ttl set CHAT SECONDS", tlgr="chat.ttl.set")
async def set_auto_delete(account: Account, given: Timer) -> Json:
    """Set the timer after which a chat's new messages are deleted."""
    await account(functions.messages.SetHistoryTTLRequest(await account.peer(given.chat), given.seconds))
    return DONE


@action("grave", "chat delete CHAT", route="DELETE /api/chats", tlgr="chat.delete")
async def delete_chat(account: Account, given: InChat) -> Json:
    """Delete, for everyone, a group or channel that the account owns."""
    if isinstance(peer := await account.peer(given.chat), types.InputPeerChat):
        await account(functions.messages.DeleteChatRequest(peer.chat_id))
    else:
        await account(functions.channels.DeleteChannelRequest(peer))
    return DONE
