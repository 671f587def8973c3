"""The account's own profile."""

from pydantic import Field
from telethon import functions, types, utils

from providers.account import views
from providers.account.client import Account
from providers.account.params import BigId, Given, Paged, Peer, Username, WithFile
from providers.account.results import DONE, gathered
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError


@action("read", "profile get", route="GET /api/me", teleton="get_me", tlgr="profile.get")
async def get_me(account: Account, given: Given) -> Json:
    """Show who the account is: its own profile."""
    return views.entity(await account.entity("me"))


class Profile(Given):
    first_name: str | None = Field(None, min_length=1, max_length=64)
    last_name: str | None = Field(None, max_length=64)
    about: str | None = Field(None, max_length=140, description="The bio")


@action("action", "profile update", teleton="update_profile set_bio", tlgr="profile.update")
async def update_profile(account: Account, given: Profile) -> Json:
    """Change the account's name or bio."""
    return views.entity(await account(functions.account.UpdateProfileRequest(**given.model_dump(exclude={"account"}))))


class OwnName(Given):
    username: Username


@action("read", "profile username check USERNAME")
async def check_username(account: Account, given: OwnName) -> Json:
    """Check whether a username is available for the account."""
    return {"available": await account(functions.account.CheckUsernameRequest(given.username))}


@action("grave", "profile username set USERNAME", teleton="set_username", tlgr="profile.username.set")
async def set_username(account: Account, given: OwnName) -> Json:
    """Change or remove the account's username, after which anyone may take the old one."""
    return views.entity(await account(functions.account.UpdateUsernameRequest(given.username)))


@action("action", "profile photo set FILE", tlgr="profile.photo.set")
async def set_profile_photo(account: Account, given: WithFile) -> Json:
    """Set the account's profile photo."""
    file = await account.upload_file(account.files.path(given.file))
    return {"id": str((await account(functions.photos.UploadProfilePhotoRequest(file=file))).photo.id)}


class Photos(Paged):
    user: Peer = "me"


@action("read", "profile photo list", tlgr="profile.photo.list user.photo.list")
async def get_profile_photos(account: Account, given: Photos) -> Json:
    """List the profile photos of the account, or of a user."""
    found = account.iter_profile_photos(await account.peer(given.user))
    return await gathered(given, (views.present(id=str(each.id), date=each.date) async for each in found))


class Photo(Given):
    photo_id: BigId


@action("grave", "profile photo delete PHOTO_ID", tlgr="profile.photo.delete")
async def delete_profile_photo(account: Account, given: Photo) -> Json:
    """Delete one of the account's profile photos."""
    async for each in account.iter_profile_photos(types.InputPeerSelf()):
        if each.id == int(given.photo_id):
            await account(functions.photos.DeletePhotosRequest([utils.get_input_photo(each)]))
            return DONE
    raise CodedError("not_found", f"The account has no profile photo {given.photo_id}.")


class Personal(Given):
    chat: Peer | None = None


@action("action", "profile channel set", teleton="set_personal_channel")
async def set_personal_channel(account: Account, given: Personal) -> Json:
    """Show a personal channel on the account's profile, or none."""
    channel = await account.peer(given.chat) if given.chat else types.InputChannelEmpty()
    await account(functions.account.UpdatePersonalChannelRequest(channel))
    return DONE


class Status(Given):
    emoji_id: BigId | None = Field(None, description="A custom emoji")
    collectible_id: BigId | None = Field(None, description="Or a collectible gift to wear")


@action("action", "profile status set", teleton="set_gift_status", tlgr="profile.status.set")
async def set_emoji_status(account: Account, given: Status) -> Json:
    """Set the emoji status to a custom emoji or a collectible gift, or clear it."""
    status = types.EmojiStatus(int(given.emoji_id)) if given.emoji_id else types.EmojiStatusEmpty()
    if given.collectible_id:
        status = types.InputEmojiStatusCollectible(int(given.collectible_id))
    await account(functions.account.UpdateEmojiStatusRequest(status))
    return DONE


class Presence(Given):
    online: bool


@action("action", "profile presence set ONLINE", tlgr="profile.presence.set")
async def set_presence(account: Account, given: Presence) -> Json:
    """Appear online or offline."""
    await account(functions.account.UpdateStatusRequest(not given.online))
    return DONE
