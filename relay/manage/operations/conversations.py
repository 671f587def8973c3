"""Conversations, with their tool calls. Reading one that is not the admin's own counts as a write, and is audited."""

import json
from typing import Any

import sqlalchemy as sql
from pydantic import Field

from relay.agent.transcript import conversations, entries
from relay.identity import Chat
from relay.manage.commanding import command
from relay.manage.paging import Paged, paged
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.manage.whose import Number, person_of
from sidecar.errors import CodedError

LONGEST = 20_000


class Whose(Paged):
    everyone: bool = Field(False, description="Other people's and groups' too, without their words.")


class Which(Paged):
    id: Number


@reads
def list_conversations(site: Site, given: Whose) -> dict[str, Any]:
    """List conversations, the last used first."""
    last, admin = sql.func.max(entries.c.at), site.roster.admin() or -1
    query = sql.select(conversations, last.label("at"), sql.func.count().label("entries"))
    query = query.join(entries, entries.c.conversation == conversations.c.id).group_by(conversations.c.id)
    if not given.everyone:
        query = query.where(conversations.c.person == admin)
    rows = site.database.run(query.order_by(last.desc()).limit(given.page * given.size + 1)).all()
    listing = paged(rows, given)
    return listing | {"rows": [_about(site, row) | {"at": row.at, "entries": row.entries} for row in listing["rows"]]}


@reads
async def read_conversation(site: Site, given: Which) -> dict[str, Any]:
    """One of the admin's own conversations. Page 1 is its end. Anyone else's comes with no rows."""
    about = _find(site, given.id)
    return about | (await _blocks(site, given) if about["own"] else paged([], given))


@writes
async def reveal_conversation(site: Site, given: Which) -> dict[str, Any]:
    """Anyone's conversation."""
    said = "Shown this once. That is in the audit log."
    return _find(site, given.id) | await _blocks(site, given) | {"message": said}


@writes
async def new_conversation(site: Site, _: Given) -> str:
    """Stop the admin's running turn, and start a new conversation in their chat."""
    person_of(site, 0)
    return await command(site, "new")


def _find(site: Site, number: int) -> dict[str, Any]:
    if not (row := site.database.run(conversations.select().filter_by(id=number)).first()):
        raise CodedError("not_found", f"There is no conversation {number}.")
    return _about(site, row)


def _about(site: Site, row: Any) -> dict[str, Any]:
    chat = Chat(row.chat, row.topic)
    places = {"job": row.aside, "account": chat.is_account, "group": chat.is_group, "guest": chat.is_guest}
    who = site.roster.name(row.person) or str(row.person) if row.person else f"Group {row.chat}"
    kind, own = next(filter(places.get, places), "private"), row.person == site.roster.admin()
    return {"id": row.id, "person": row.person, "who": who, "kind": kind, "own": own and not chat.is_account}


async def _blocks(site: Site, given: Which) -> dict[str, Any]:
    newest = entries.select().filter_by(conversation=given.id).order_by(entries.c.id.desc())
    found = site.database.run(newest.offset((given.page - 1) * given.size).limit(given.size + 1)).all()
    rows = []
    for entry in reversed(found[: given.size]):
        for place, block in enumerate(entry.content):
            added = place and entry.role == "user" and block["type"] == "text"  # such as recalled memory
            if text := _text(block):
                text = await site.live.core.censor.text(text)  # before the cut, which could halve a secret
                text = text[:LONGEST] + f"\n[{len(text) - LONGEST:,} more characters]" * (len(text) > LONGEST)
                facts = {"tool": block.get("name"), "failed": bool(block.get("is_error")), "text": text}
                rows.append(
                    {"at": entry.at, "role": entry.role, "type": "context" if added else block["type"], **facts}
                )
    return {"rows": rows, "page": given.page, "more": len(found) > given.size}


def _text(block: dict[str, Any]) -> str:
    match block["type"]:
        case "tool_use":
            return json.dumps(block["input"], ensure_ascii=False, indent=2)
        case "tool_result":
            return str(block["content"]) or "[nothing]"
        case "image":
            return "[a picture]"
    return str(block.get("text", ""))
