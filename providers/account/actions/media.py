"""Files, photos, voice, video, locations and dice."""

from typing import Any, Literal

from pydantic import Field
from telethon import functions, types

from providers.account import messages
from providers.account.client import Account
from providers.account.messages import Post, Worded
from providers.account.params import InChat, OneMessage, WithFile
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError


class Download(OneMessage):
    max_bytes: int = Field(52_428_800, ge=1, le=2**31)


class File(InChat, Worded, WithFile):
    silent: bool = False
    force_document: bool = False


class Media(Post, Worded, WithFile):
    pass


class Location(Post):
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)

    def point(self) -> Any:
        return types.InputGeoPoint(self.latitude, self.longitude)


class Venue(Location):
    title: str = Field(min_length=1, max_length=255)
    address: str = Field("", max_length=255)


class Dice(Post):
    emoji: Literal["🎲", "🎯", "🏀", "⚽", "🎳", "🎰"] = "🎲"


@action(
    "read",
    "media download CHAT MESSAGE_ID",
    route="GET /api/messages/{message_id}/media",
    teleton="download_media",
    tlgr="media.download",
)
async def download_media(account: Account, given: Download) -> Json:
    """Download the photo, video, voice message or file that is attached to a message."""
    if not (file := (found := await messages.one(account, given)).file):
        raise CodedError("invalid_argument", f"Message {given.message_id} has no file.")
    if (file.size or 0) > given.max_bytes:
        raise CodedError("invalid_argument", f"The file has {file.size} bytes, and max_bytes is {given.max_bytes}.")
    async with account.iter_download(file.media) as chunks:
        handle = await account.files.keep(file.name or f"{given.message_id}{file.ext or ''}", chunks, given.max_bytes)
    path = account.files.path(handle)
    kinds = {"mime": file.mime_type, "media_type": type(found.media).__name__}
    return {"download": handle, "name": path.name, "size": path.stat().st_size, **kinds}


@action("action", "media upload CHAT FILE", route="POST /api/messages", tlgr="media.upload")
async def send_file(account: Account, given: File) -> Json:
    """Send a file or document with a caption; a PNG or JPEG goes as a photo unless force_document is set."""
    return await messages.post(account, given, account.files.path(given.file), force_document=given.force_document)


@action("action", "media photo CHAT FILE", teleton="send_photo")
async def send_photo(account: Account, given: Media) -> Json:
    """Send a picture as a photo."""
    uploaded = await account.upload_file(account.files.path(given.file))
    return await messages.post(account, given, types.InputMediaUploadedPhoto(uploaded))


@action("action", "media voice CHAT FILE", teleton="send_voice")
async def send_voice(account: Account, given: Media) -> Json:
    """Send an audio file, best OGG with Opus, as a voice message."""
    return await messages.post(account, given, account.files.path(given.file), voice_note=True)


@action("action", "media video CHAT FILE")
async def send_video(account: Account, given: Media) -> Json:
    """Send an MP4 file as a video that plays in the chat."""
    return await messages.post(account, given, account.files.path(given.file), supports_streaming=True)


@action("action", "gif send CHAT FILE", teleton="send_gif", tlgr="gif.send")
async def send_gif(account: Account, given: Media) -> Json:
    """Send a GIF or MP4 file as an animation; send_inline_result sends one that search_gifs found."""
    animated = [types.DocumentAttributeAnimated()]
    return await messages.post(account, given, account.files.path(given.file), attributes=animated)


@action("read", "message transcribe CHAT MESSAGE_ID", teleton="transcribe_audio", tlgr="message.transcribe")
async def transcribe_audio(account: Account, given: OneMessage) -> Json:
    """Have Telegram transcribe a voice message to text; while the answer is pending, ask again."""
    found = await messages.one(account, given, "document")
    heard = await account(functions.messages.TranscribeAudioRequest(await account.peer(given.chat), found.id))
    return {"text": heard.text, "pending": bool(heard.pending)}


@action("action", "location send CHAT LATITUDE LONGITUDE", tlgr="location.send")
async def send_location(account: Account, given: Location) -> Json:
    """Send a location, a point on the map."""
    return await messages.post(account, given, types.InputMediaGeoPoint(given.point()))


@action("action", "location venue send CHAT LATITUDE LONGITUDE TITLE", tlgr="location.venue.send")
async def send_venue(account: Account, given: Venue) -> Json:
    """Send a venue: a place on the map with its name and address."""
    venue = types.InputMediaVenue(given.point(), given.title, given.address, "", "", "")
    return await messages.post(account, given, venue)


@action("action", "message dice CHAT", teleton="send_dice")
async def send_dice(account: Account, given: Dice) -> Json:
    """Roll animated dice, or throw a dart or a ball, and get the value."""
    return await messages.post(account, given, types.InputMediaDice(given.emoji))
