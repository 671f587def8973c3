"""A workspace's files. A sandbox opens them, never the relay, and what it says of them is only data."""

import base64
import hashlib
import time
from pathlib import PurePosixPath
from typing import Annotated, Any

import sqlalchemy as sql
from pydantic import Field, SecretStr, TypeAdapter

from agent_runner.environment import WORKSPACE
from relay.identity import Chat, Person, Turn
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.manage.whose import looked_at, person_of
from relay.policy.marks import conversation_of
from sidecar.errors import CodedError, RefusedError
from sidecar.tiers import Tier

LARGEST, LARGEST_UPLOAD, LARGEST_TEXT, MOST = 10_000_000, 5_000_000, 200_000, 1000
GROUPS = sql.text("SELECT DISTINCT chat FROM conversations WHERE chat < 0")
Listing = list[tuple[str, bool, Annotated[int, Field(ge=0, le=1 << 63)], float]]
LAST_SECOND = 2**35  # a file's time can be set to one that no calendar has


class Place(Given):
    chat: int = Field(0, gt=-(1 << 62), lt=1 << 62, description="A person's or a group's id. By default the admin's.")
    path: str = Field("", max_length=1000)


class Upload(Place):
    content: SecretStr = Field(description="As Base64.")
    content_name: str = Field("", max_length=255, description="If given, `path` is the folder for a file of this name.")
    overwrite: bool = False


class Text(Place):
    text: SecretStr
    version: str = Field("", description="From `read_file`. Without it, the file must be new.")


@reads
def list_workspaces(site: Site, _: Given) -> list[dict[str, Any]]:
    """List the people and the groups that have a workspace."""
    people = {person.id: person for each in site.roster.everyone() if (person := site.roster.find(each))}
    groups = [each for each in site.database.run(GROUPS).scalars() if not Chat(each).is_account]
    named = {each: site.roster.name(each) for each in people} | dict.fromkeys(groups, "Group")
    return [{"chat": each, "name": name, "admin": each == site.roster.admin()} for each, name in named.items()]


@reads
async def list_files(site: Site, given: Place) -> dict[str, Any]:
    """List a folder, and what has marked its workspace."""
    said = await _call(site, given, "entries", most=MOST + 1)
    try:
        found = TypeAdapter(Listing).validate_json(said)
    except ValueError as error:
        raise RefusedError("The sandbox did not hand the list over whole.") from error
    entries = [
        {"name": name, "folder": folder, "size": size, "at": at if 0 < at < LAST_SECOND else 0}
        for name, folder, size, at in found[:MOST]
    ]
    marks = site.live.core.marks.sources(_person(site, given).workspace)
    return {"entries": entries, "more": len(found) > MOST, "marks": marks}


@reads
async def read_file(site: Site, given: Place) -> dict[str, Any]:
    """Read a file as text. `text` is null if it is not UTF-8, or too long to edit."""
    content = await _content(site, given)
    text = content[: LARGEST_TEXT + 1].decode(errors="ignore")
    plain = len(content) <= LARGEST_TEXT and text.encode() == content and "\0" not in text
    return {"text": text if plain else None, "size": len(content), "version": hashlib.sha256(content).hexdigest()}


@reads
async def download_file(site: Site, given: Place) -> dict[str, str]:
    """Get a file, as Base64."""
    return {"name": PurePosixPath(given.path).name, "content": base64.b64encode(await _content(site, given)).decode()}


@writes
async def upload_file(site: Site, given: Upload) -> str:
    """Add a file. Like an attachment, it marks the workspace."""
    try:
        content = base64.b64decode(given.content.get_secret_value(), validate=True)
    except ValueError as error:
        raise RefusedError("Give the content as Base64.") from error
    site.live.core.marks.add(_person(site, given).workspace, "an upload")
    place = given.model_copy(update={"path": str(PurePosixPath(given.path, given.content_name))})
    return await _put(site, place, content, given.overwrite)


@writes
async def save_file(site: Site, given: Text) -> str:
    """Write a text file. It keeps its kind of line ends."""
    text = given.text.get_secret_value().replace("\r\n", "\n")
    if given.version:
        if hashlib.sha256(old := await _content(site, given)).hexdigest() != given.version:
            raise CodedError("conflict", f"{given.path} has changed since you opened it. Open it again.")
        text = text.replace("\n", "\r\n") if old.count(b"\r\n") == old.count(b"\n") > 0 else text
    return await _put(site, given, text.encode(errors="replace"), bool(given.version))


@writes
async def delete_file(site: Site, given: Place) -> str:
    """Delete a file, or a folder with all that is in it."""
    await _call(site, given, "delete")
    return f"Deleted {given.path}."


async def _content(site: Site, given: Place) -> bytes:
    try:
        return base64.b64decode(await _call(site, given, "export", largest=LARGEST), validate=True)
    except ValueError as error:
        raise RefusedError("The sandbox did not hand the file over whole.") from error


async def _put(site: Site, given: Place, content: bytes, overwrite: bool) -> str:
    if len(content) > LARGEST_UPLOAD:
        raise RefusedError(f"A file may have {LARGEST_UPLOAD // 10**6} MB at most here. Compress or split it.")
    await _call(site, given, "put", encoded=base64.b64encode(content).decode(), overwrite=overwrite)
    return f"Saved {given.path}."


def _person(site: Site, given: Place) -> Person:
    person = person_of(site, max(given.chat, 0))
    if given.chat < 0 and given.chat not in site.database.run(GROUPS).scalars().all():
        raise RefusedError("The agent has not talked in that group.")
    if found := site.live.core.access.person(person.id, Chat(given.chat or person.id), commanding=True):
        return found
    raise RefusedError("That person is shut out by /dm, so no sandbox of theirs may start. Change that first.")


async def _call(site: Site, given: Place, tool: str, **arguments: Any) -> str:
    """Reading takes a read-only sandbox of its own, where nothing that the agent left running can answer."""
    core, person, path = site.live.core, _person(site, given), PurePosixPath(given.path)
    looks, number = tool in ("entries", "export"), -time.time_ns()
    if path.is_absolute() or ".." in path.parts or "\0" in given.path or not (path.parts or looks):
        raise RefusedError("Give a path inside the workspace, such as notes/plan.md.")
    if looks:
        looked_at(site, "files", person)
    turn = Turn(number * looks, Chat(given.chat or person.id), person, number, person.id, only_looks=looks)
    tier = Tier.WRITE_LOCAL if person.tier == Tier.READ_ONLY else None
    try:
        with core.sandboxes.lent_to(turn):
            arguments["path"] = str(WORKSPACE / path)
            result = await core.sandboxes.call(turn, tool, arguments, LARGEST * 3 // 2, tier)
    finally:
        core.marks.clear(conversation_of(turn))
    if result.code != 0:
        raise RefusedError(result.text[:1000] or "The sandbox ran out of time.")
    return result.text.partition("\n")[0]
