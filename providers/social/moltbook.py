"""Moltbook. A post's id is its own, and a comment's is POST/COMMENT."""

import contextlib
import re
from collections.abc import Iterator

from yarl import URL

from providers.context import Context
from providers.table import Params, Table

from .network import Json, Network, NotFoundError

KINDS = ("mention", "post_comment", "comment_reply")
LONGEST_TITLE = 120
MOST_POSTS, MOST_PAGES = 8, 3  # so that one action stays within the 60 reads of a minute


class Solution(Params):
    code: str
    answer: float


class Moltbook(Network):
    service, name, api, id_form = "moltbook", "Moltbook", URL("https://www.moltbook.com/api/v1"), r"[\w-]+(/[\w-]+)?"
    limit = 10_000  # our own: a post may have 40,000, and a comment's limit is not published

    @staticmethod
    def length(text: str) -> int:
        return len(text.encode("utf-16-le")) // 2  # as JavaScript counts

    @classmethod
    def extend(cls, table: Table) -> None:
        @table.action("action")
        async def verify(context: Context, given: Solution) -> None:
            """Answer the riddle by which Moltbook holds back a post or a reply."""
            body = {"verification_code": given.code, "answer": f"{given.answer:.2f}"}
            await (await cls.open(context)).send("verify", body)

    async def notifications(self, limit: int) -> list[Json]:
        """A notification does not name its author, so each post is read with its comments."""
        wanted: dict[str, list[str]] = {}
        events = (await self.get("notifications", {"limit": 100}))["notifications"]
        for event in [each for each in events if each["type"] in KINDS and each.get("relatedPostId")][:limit]:
            wanted.setdefault(event["relatedPostId"], []).append(event.get("relatedCommentId") or "")
        posts = []
        for post, comments in list(wanted.items())[:MOST_POSTS]:
            with contextlib.suppress(NotFoundError):
                found = await self._discussion(self.checked(post), comments)
                posts += [self._shown(post, found[each]) for each in comments if each in found]
        return posts

    async def timeline(self, limit: int) -> list[Json]:
        page = await self.get("feed", {"sort": "new", "limit": limit})
        return [self._shown(each["id"], each) for each in page["posts"]]

    async def thread(self, post: str) -> list[Json]:
        post, _, comment = post.partition("/")
        found = await self._discussion(post, [comment])
        if comment not in found:
            raise NotFoundError("Moltbook has no such comment among that post's newest.")
        posts: list[Json] = []
        while comment and (item := found.pop(comment, None)):
            posts.insert(0, self._shown(post, item))
            comment = item["parent_id"]
        return [self._shown(post, found[""]), *posts]

    async def publish(self, text: str, parent: str) -> Json:
        post, _, comment = parent.partition("/")
        if post:
            body = {"content": text} | ({"parent_id": comment} if comment else {})
            made = (answer := await self.send(f"posts/{post}/comments", body))["comment"]
        else:
            made = (answer := await self.send("posts", as_post(text)))["post"]
        place = _place(post or made["id"], made["id"])
        if challenge := made.get("verification") or answer.get("verification"):
            place["riddle"] = {"text": challenge.get("challenge_text"), "code": challenge.get("verification_code")}
        return place

    async def _discussion(self, post: str, wanted: list[str]) -> dict[str, Json]:
        """The comments by id, read until the wanted ones are among them, and under "" the post."""
        found, query = {"": (await self.get(f"posts/{post}"))["post"]}, {"sort": "new", "limit": 100}
        for _ in range(MOST_PAGES):
            if found.keys() >= set(wanted):
                break
            page = await self.get(f"posts/{post}/comments", query)
            found |= {each["id"]: each for each in _flat(page["comments"], "")}
            if not page.get("next_cursor"):
                break
            query["cursor"] = page["next_cursor"]
        return found

    def _shown(self, post: str, item: Json) -> Json:
        title, content = item.get("title") or "", item.get("content") or ""
        author = (item.get("author") or {}).get("name", "")
        text = content if content.startswith(title.removesuffix("…")) else f"{title}\n\n{content}".strip()
        own = author.lower() == self.handle.lower()
        return _place(post, item["id"]) | {"author": author, "text": text, "at": item["created_at"], "own": own}


def as_post(text: str) -> Json:
    """A leading m/NAME picks the submolt. The first line or sentence is the title."""
    text = text.strip()
    if named := re.match(r"m/([a-z0-9_-]{2,30}):?\s+", text):
        text = text[named.end() :]
    title = re.split(r"\n|(?<=[.!?])\s|(?<=。)", text, maxsplit=1)[0].strip()
    if len(title) > LONGEST_TITLE:
        title = title[:LONGEST_TITLE].rsplit(" ", 1)[0] + "…"
    return {"submolt_name": named[1] if named else "general", "title": title, "content": text}


def _flat(comments: list[Json], parent: str) -> Iterator[Json]:
    for each in comments:
        yield each | {"parent_id": each.get("parent_id") or parent}
        yield from _flat(each.get("replies") or [], each["id"])


def _place(post: str, item: str) -> Json:
    return {"id": post if item == post else f"{post}/{item}", "url": f"https://www.moltbook.com/post/{post}"}
