"""The posts that were really fetched. The persona can answer no others."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql

from relay.jobs.when import DAY
from relay.state.database import Database
from sidecar.errors import RefusedError

from .networks import Post
from .tables import posts

FEEDS = ("notifications", "timeline")
NEW_SECONDS, KEEP_SECONDS, MOST_OFFERS = 2 * DAY, 30 * DAY, 3
Row = sql.Row[Any]


def as_line(service: str, post: Post | Row, **more: Any) -> str:
    """As JSON, so that no post can pass for a second one."""
    told = {"service": service, "id": post.id, "author": post.author, "text": post.text, **more}
    return json.dumps(told | ({"own": True} if post.own else {}), ensure_ascii=False)


@dataclass
class Seen:
    database: Database

    def note(self, service: str, found: Sequence[Post]) -> None:
        with self.database.transaction():
            for post in found:
                self.database.put(posts, service=service, fetched_at=time.time(), **post.model_dump(exclude={"at"}))

    def take_in(self, service: str, feed: str, found: Sequence[Post]) -> None:
        """For a heartbeat. What a feed holds at first contact is a backlog, and is left alone."""
        with self.database.transaction():
            self.note(service, found)
            if not (met := self.database.fact(contact := f"social {service} {feed}")):
                self.database.set_fact(contact, True)
            for post in found:
                new = bool(met) and not post.own and not post.is_older(NEW_SECONDS)
                unmet = posts.update().filter_by(service=service, id=post.id, feed=None)
                self.database.run(unmet.values(feed=feed, pending=new))
            self.database.run(posts.delete().where(posts.c.fetched_at < time.time() - KEEP_SECONDS))

    def has_met(self, service: str) -> bool:
        return bool(self.database.fact(f"social {service} {FEEDS[0]}"))

    def take(self, service: str, post: str) -> Row:
        if not (row := self.database.run(posts.select().filter_by(service=service, id=post)).first()):
            raise RefusedError("No such post has been fetched. Give its service and id exactly as they were shown.")
        return row

    def pending(self) -> Sequence[Row]:
        """Notifications first. One that a crash or a failure kept from the model is offered again, but not for ever."""
        due = posts.c.pending, posts.c.offers < MOST_OFFERS, posts.c.fetched_at > time.time() - NEW_SECONDS
        return self.database.run(posts.select().where(*due).order_by(posts.c.feed, posts.c.fetched_at.desc())).all()

    def change(self, rows: Sequence[Row], **values: Any) -> None:
        with self.database.transaction():
            for row in rows:
                self.database.run(posts.update().filter_by(service=row.service, id=row.id).values(**values))
