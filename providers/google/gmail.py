"""Reading mail."""

import asyncio
import html

from pydantic import Field

from providers.context import Context
from providers.table import Params, Table
from sidecar.errors import RefusedError

from .api import Api, Id, Json, Paged, compact, page_of
from .mime import Mail

table, api = Table("gmail"), Api("gmail", "https://gmail.googleapis.com/gmail/v1/users/me")
LONGEST, IN_A_THREAD = 20_000, 8


class Search(Paged):
    query: str = Field("", description="As in Gmail's search box: is:unread from:x@example.org newer_than:2d")
    limit: int = Field(10, ge=1, le=25)


class Reading(Params):
    message_id: Id
    offset: int = Field(0, ge=0, description="The next_offset of a text that was cut.")


class Thread(Params):
    thread_id: Id
    page: str = Field("0", pattern=r"^[0-9]{1,6}$", description="The next_page of the result before.")


class Attached(Params):
    message_id: Id
    number: int = Field(1, ge=1, description="As read_message lists it.")


@table.action()
async def search(context: Context, given: Search) -> Json:
    """Search the user's Gmail mail, newest first, such as for unread email in the inbox."""
    found = await api.get(context, "messages", q=given.query, maxResults=given.limit, pageToken=given.page)
    lines = await asyncio.gather(*(_line(context, each["id"]) for each in found.get("messages", ())))
    return page_of(found, messages=lines)


@table.action()
async def read_message(context: Context, given: Reading) -> Json:
    """Read one email as text, and list its attachments. It stays unread."""
    return await _read(context, given.message_id, given.offset, LONGEST)


@table.action()
async def read_thread(context: Context, given: Thread) -> Json:
    """Read an email conversation, oldest first. read_message gives the rest of a text that was cut."""
    every = (await api.get(context, "threads", given.thread_id, format="minimal"))["messages"]
    wanted = every[int(given.page) : (end := int(given.page) + IN_A_THREAD)]
    messages = await asyncio.gather(*(_read(context, each["id"], 0, LONGEST // len(wanted)) for each in wanted))
    return page_of({"nextPageToken": end < len(every) and str(end)}, messages=messages)


@table.action()
async def list_labels(context: Context, given: Params) -> Json:
    """List Gmail's labels (mail folders): the name for each id."""
    return {each["id"]: each["name"] for each in (await api.get(context, "labels")).get("labels", ())}


@table.action()
async def download_attachment(context: Context, given: Attached) -> None:
    """Save an email's attachment into the workspace."""
    files = Mail((await api.get(context, "messages", given.message_id, format="raw"))["raw"]).files
    if given.number > len(files):
        raise RefusedError(f"That mail has {len(files)} attachments. read_message lists them.")
    context.attach(*files[given.number - 1])


async def _line(context: Context, message_id: str) -> Json:
    wanted = ["From", "To", "Subject", "Date"]
    found = await api.get(context, "messages", message_id, format="metadata", metadataHeaders=wanted)
    headers = {each["name"].lower(): each["value"] for each in found["payload"].get("headers", ())}
    return _ids(found) | headers | compact(snippet=html.unescape(found.get("snippet", "")))


async def _read(context: Context, message_id: str, offset: int, longest: int) -> Json:
    found = await api.get(context, "messages", message_id, format="raw")
    try:
        mail = Mail(found["raw"])
    except RefusedError as error:  # the rest of its thread can still be read
        return _ids(found) | {"unreadable": str(error)}
    headers = {name: mail.headers[name] for name in ("from", "reply-to", "to", "cc", "bcc", "subject", "date")}
    files = [f"{number}: {name} ({len(content)} bytes)" for number, (name, content) in enumerate(mail.files, 1)]
    text, end = mail.text, offset + longest
    rest = compact(**headers, attachments=files, next_offset=end < len(text) and end, text=text[offset:end])
    return _ids(found) | rest


def _ids(message: Json) -> Json:
    return compact(message_id=message["id"], thread_id=message["threadId"], labels=message.get("labelIds"))
