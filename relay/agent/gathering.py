"""What Telegram delivers in pieces is one turn: an album, a long paste, quick messages in a group."""

import asyncio
import itertools
from dataclasses import replace

from relay.inbox.message import Message
from relay.inbox.store import Inbox, State
from relay.outbox.parts import TEXT_LIMIT
from relay.state.database import Database

QUIET_SECONDS, MOST_PIECES, SPLIT_FROM = 0.8, 30, 3500


def may_go_on(message: Message) -> bool:
    return bool(message.album or message.chat.is_group or len(message.text) >= SPLIT_FROM)


async def gather(database: Database, inbox: Inbox, first: Message) -> Message:
    """A short message in a private chat waits for nothing."""
    pieces = [first]
    while may_go_on(pieces[-1]) and len(pieces) < MOST_PIECES:
        await asyncio.sleep(QUIET_SECONDS)
        queued = inbox.find(State.QUEUED, chat=first.chat.id, topic=first.chat.topic)
        following = (each for each in queued if each.id > pieces[-1].id)
        if not (more := list(itertools.takewhile(lambda each: each.sender == first.sender, following))):
            break
        pieces += more
    if len(pieces) == 1:
        return first
    whole = replace(
        first,
        text="".join(each.text + "\n" * (0 < len(each.text) < TEXT_LIMIT) for each in pieces).rstrip(),
        attachments=[attachment for each in pieces for attachment in each.attachments],
        foreign=any(each.foreign for each in pieces),
        quote="\n".join(each.quote for each in pieces if each.quote),
        quote_is_foreign=any(each.quote and each.quote_is_foreign for each in pieces),
    )
    with database.transaction():
        inbox.rewrite(whole)
        for each in pieces[1:]:
            inbox.move(each, State.DONE)
    return whole
