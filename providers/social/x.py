"""X, by its API v2."""

import html
from typing import ClassVar

from yarl import URL

from .network import Json, Network, NotFoundError
from .text import weighted_length

FIELDS = {"post.fields": "created_at,note_post", "expansions": "author_id"}
FEWEST, DEEPEST = 5, 6  # X sends no smaller page of mentions, and charges for each step up a thread
PLAN = "X charges for reads and writes, and some plans have no reads: see your plan and credits at console.x.com."


class X(Network):
    service, name, api, limit, id_form = "x", "X", URL("https://api.x.com/2"), 280, r"\d{1,19}"
    advice: ClassVar = {402: PLAN, 403: f"If that is about access, let the app read and write. {PLAN}"}
    length = staticmethod(weighted_length)

    async def notifications(self, limit: int) -> list[Json]:
        return await self._page("mentions", max(limit, FEWEST))

    async def timeline(self, limit: int) -> list[Json]:
        return await self._page("timelines/reverse_chronological", limit)

    async def thread(self, post: str) -> list[Json]:
        posts: list[Json] = []
        while post and len(posts) < DEEPEST:
            page = await self.get(f"tweets/{post}", FIELDS | {"expansions": "author_id,referenced_posts"})
            if not (found := page.get("data")):  # deleted or protected, which X reports with HTTP 200
                break
            posts.insert(0, self._shown(found, page))
            referenced = found.get("referenced_posts") or found.get("referenced_tweets") or ()
            post = next((self.checked(each["id"]) for each in referenced if each["type"] == "replied_to"), "")
        if not posts:
            raise NotFoundError("X has no such post, or it is protected.")
        return posts

    async def publish(self, text: str, parent: str) -> Json:
        body: Json = {"text": text} | ({"reply": {"in_reply_to_tweet_id": parent}} if parent else {})
        made = (await self.send("tweets", body))["data"]["id"]
        return {"id": made, "url": f"https://x.com/{self.handle}/status/{made}"}

    async def _page(self, route: str, size: int) -> list[Json]:
        page = await self.get(f"users/{self.account}/{route}", FIELDS | {"max_results": size})
        return [self._shown(each, page) for each in page.get("data", ())]

    def _shown(self, post: Json, page: Json) -> Json:
        users = page.get("includes", {}).get("users", ())
        author = next((each["username"] for each in users if each["id"] == post.get("author_id")), "")
        return {
            "id": post["id"],
            "author": author,
            "text": html.unescape((post.get("note_post") or post.get("note_tweet") or post)["text"]),
            "at": post.get("created_at", ""),
            "url": f"https://x.com/{author or 'i'}/status/{post['id']}",
            "own": post.get("author_id") == self.account,
        }
