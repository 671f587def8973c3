"""Reading Drive."""

from pydantic import Field

from providers.context import LARGEST, Context
from providers.table import Params, Table
from sidecar.errors import RefusedError

from .api import Api, Id, Json, Paged, compact, page_of

table, api = Table("drive"), Api("drive", "https://www.googleapis.com/drive/v3")
FIELDS = "id,name,mimeType,size,modifiedTime,owners(emailAddress),shortcutDetails(targetId)"
GOOGLES, OFFICE = "application/vnd.google-apps.", "application/vnd.openxmlformats-officedocument."
EXPORTS = {  # not CSV, which holds only the first sheet
    "document": ("docx", f"{OFFICE}wordprocessingml.document"),
    "spreadsheet": ("xlsx", f"{OFFICE}spreadsheetml.sheet"),
    "presentation": ("pptx", f"{OFFICE}presentationml.presentation"),
    "drawing": ("pdf", "application/pdf"),
}


class Search(Paged):
    query: str = Field(min_length=1, description="Words in a file's name or content.")


class Folder(Paged):
    folder_id: Id = "root"


class File(Params):
    file_id: Id


@table.action()
async def search(context: Context, given: Search) -> Json:
    """Search the files and documents in Google Drive."""
    return await _files(context, given, f"fullText contains {_literal(given.query)}")  # Drive refuses to sort this


@table.action()
async def list_files(context: Context, given: Folder) -> Json:
    """List a folder in Google Drive."""
    return await _files(context, given, f"{_literal(given.folder_id)} in parents", "folder,name")


@table.action()
async def list_shared(context: Context, given: Paged) -> Json:
    """List the Drive files that others have shared with the user, newest first."""
    return await _files(context, given, "sharedWithMe", "sharedWithMeTime desc")


@table.action()
async def read_metadata(context: Context, given: File) -> Json:
    """A Drive file's name, type, size, owner, folder and link."""
    fields = f"{FIELDS},description,createdTime,parents,shared,webViewLink"
    file = await api.get(context, "files", given.file_id, fields=fields, supportsAllDrives=True)
    more = compact(created=file.get("createdTime"), folder_ids=file.get("parents"), shared=file.get("shared"))
    return _shown(file) | more | compact(link=file.get("webViewLink"), description=file.get("description"))


@table.action()
async def download(context: Context, given: File) -> None:
    """Read a Drive file, and save it into the workspace. Docs, Sheets and Slides come as Office files."""
    file = await api.get(context, "files", given.file_id, fields=FIELDS, supportsAllDrives=True)
    if target := file.get("shortcutDetails", {}).get("targetId"):
        file = await api.get(context, "files", target, fields=FIELDS, supportsAllDrives=True)
    name, kind = file["name"], file["mimeType"].removeprefix(GOOGLES)
    if kind in EXPORTS:
        name += f".{EXPORTS[kind][0]}"
        answer = await api.send(context, "GET", "files", file["id"], "export", mimeType=EXPORTS[kind][1])
    elif kind != file["mimeType"]:
        raise RefusedError(f"A {kind} has no content to download. list_files opens a folder.")
    elif int(file.get("size", 0)) > LARGEST:
        raise RefusedError(f"That file is over {LARGEST >> 20} MiB. read_metadata gives its link.")
    else:
        answer = await api.send(context, "GET", "files", file["id"], alt="media", supportsAllDrives=True)
    context.attach(name, answer.content)


async def _files(context: Context, given: Paged, query: str, order: str = "") -> Json:
    paging = {"pageSize": given.limit, "pageToken": given.page, "fields": f"nextPageToken,files({FIELDS})"}
    everywhere = {"supportsAllDrives": True, "includeItemsFromAllDrives": True}
    found = await api.get(context, "files", q=f"{query} and trashed = false", orderBy=order, **paging, **everywhere)
    return page_of(found, files=[_shown(each) for each in found.get("files", ())])


def _shown(file: Json) -> Json:
    owners = ", ".join(each.get("emailAddress", "") for each in file.get("owners", ()))
    about = compact(bytes=file.get("size"), modified=file.get("modifiedTime"), owner=owners)
    return {"file_id": file["id"], "name": file["name"], "type": file["mimeType"].removeprefix(GOOGLES)} | about


def _literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
