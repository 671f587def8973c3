"""Bluesky, by the AT Protocol. A post's id is its AT-URI."""

from datetime import UTC, datetime

from yarl import URL

from sidecar.errors import RefusedError

from .network import Json, Network, NotFoundError
from .text import facets, graphemes

POST, REASONS = "app.bsky.feed.post", ["mention", "reply", "quote"]
LARGEST, DEEPEST = 3000, 20
FIELDS = {"mention": "did", "link": "uri", "tag": "tag"}
GONE = "Bluesky has no such post, or its author blocks the persona."


class Bluesky(Network):
    service, name, api, limit = "bluesky", "Bluesky", URL("https://bsky.social/xrpc"), 300
    id_form = r"at://did:[a-z]+:[\w.:%-]+/app\.bsky\.feed\.post/[\w.:~-]+"
    length = staticmethod(graphemes)

    @classmethod
    def check(cls, text: str) -> None:
        super().check(text)
        if (size := len(text.encode())) > LARGEST:
            raise RefusedError(f"That is too long: it has {size} bytes, and Bluesky allows {LARGEST}. Use fewer emoji.")

    async def notifications(self, limit: int) -> list[Json]:
        page = await self.get("app.bsky.notification.listNotifications", {"limit": limit, "reasons": REASONS})
        return [self._shown(each) for each in page["notifications"] if each["reason"] in REASONS]

    async def timeline(self, limit: int) -> list[Json]:
        page = await self.get("app.bsky.feed.getTimeline", {"limit": limit})
        return [self._shown(each["post"]) for each in page["feed"]]

    async def thread(self, post: str) -> list[Json]:
        page = await self.get("app.bsky.feed.getPostThread", {"uri": post, "depth": 0, "parentHeight": DEEPEST})
        node, posts = page["thread"], list[Json]()
        while "post" in node:  # a deleted or blocked one has none
            posts.insert(0, self._shown(node["post"]))
            node = node.get("parent", {})
        if not posts:
            raise NotFoundError(GONE)
        return posts

    async def publish(self, text: str, parent: str) -> Json:
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        record: Json = {"$type": POST, "text": text, "createdAt": now}
        if parent:
            record["reply"] = await self._references(parent)
        if found := await self._facets(text):
            record["facets"] = found
        body = {"repo": self.account, "collection": POST, "record": record}
        made = (await self.send("com.atproto.repo.createRecord", body))["uri"]
        return {"id": made, "url": _url(made)}

    async def _references(self, uri: str) -> Json:
        if not (posts := (await self.get("app.bsky.feed.getPosts", {"uris": uri}))["posts"]):
            raise NotFoundError(GONE)
        root = posts[0]["record"].get("reply", {}).get("root", posts[0])
        return {role: {"uri": each["uri"], "cid": each["cid"]} for role, each in (("root", root), ("parent", posts[0]))}

    async def _facets(self, text: str) -> list[Json]:
        """A handle that nobody has stays plain text."""
        found, dids = list(facets(text)), dict[str, str]()
        handles = sorted({value for kind, value, *_ in found if kind == "mention"})
        for first in range(0, len(handles), 25):  # the most that one request takes
            page = await self.get("app.bsky.actor.getProfiles", {"actors": handles[first : first + 25]})
            dids |= {each["handle"].lower(): each["did"] for each in page["profiles"]}
        return [
            {
                "index": {"byteStart": start, "byteEnd": end},
                "features": [{"$type": f"app.bsky.richtext.facet#{kind}", FIELDS[kind]: target}],
            }
            for kind, value, start, end in found
            if (target := dids.get(value) if kind == "mention" else value)
        ]

    def _shown(self, post: Json) -> Json:
        return {
            "id": post["uri"],
            "author": post["author"]["handle"],
            "text": str(post["record"].get("text", "")),
            "at": post["indexedAt"],  # a record's own time is whatever its author says
            "url": _url(post["uri"]),
            "own": post["author"]["did"] == self.account,
        }


def _url(uri: str) -> str:
    return uri.replace("at://", "https://bsky.app/profile/", 1).replace(f"/{POST}/", "/post/")
