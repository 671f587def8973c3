"""Stand-ins for X, Bluesky and Moltbook.

    networks = Networks(internet)
    await networks.connect(online, "bluesky")
    mention = networks.bluesky.add("hello", notify=True)  # the id that the sidecar's actions take
    networks.bluesky.published  # what the persona has posted: .text, .parent, .id

Requests are checked against the models that atproto and xdk generate from the services' own schemas.
"""

import base64
import itertools
import json
import sys
import time
import typing
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import regex
from aiohttp import web
from pydantic import BaseModel, TypeAdapter

from .world import eventually

sys.path.append(str(Path(__file__).parents[2] / ".tools/networks"))  # tests/run installs them there
START = datetime.now(UTC) - timedelta(minutes=10)
CID = "bafyreie5737gdxlw5i64vzichcalba3z2v5n6icifvx5xytvske7mr3hpm"


@dataclass
class Post:
    id: str
    author: str
    text: str
    parent: str
    at: str
    notify: bool
    sent: dict = field(default_factory=dict)


def answer(status=200, headers=None, **body):
    return web.json_response(body, status=status, headers=headers)


def declared(model):
    """The generated models let unknown fields pass, which would hide a misspelt one."""
    if isinstance(model, BaseModel):
        assert not model.model_extra, f"{type(model)} has no {model.model_extra}"
    for each in vars(model).values() if isinstance(model, BaseModel) else model if isinstance(model, list) else ():
        declared(each)
    return model


class Service:
    handle = "persona"

    def __init__(self):
        self.posts, self.published, self.requests, self.faults = {}, [], [], []
        self.next = {}  # by method, an answer to give once in place of the real one
        self._numbers = itertools.count(1001)

    def add(self, text, author="visitor", parent="", notify=False):
        number = next(self._numbers)
        at = (START + timedelta(seconds=number - 1000)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        post = Post(self.named(number, author, parent), author, text, parent, at, notify)
        self.posts[post.id] = post
        return post.id

    def publish(self, text, parent, sent):
        assert not parent or parent in self.posts
        self.published.append(post := self.posts[self.add(text, self.handle, parent)])
        post.sent = sent
        return post

    def newest(self, limit=100, notified=False):
        return [each for each in reversed(self.posts.values()) if each.notify or not notified][: int(limit)]

    async def serve(self, request):
        self.requests.append((request.method, request.path))
        if (instead := self.next.pop(request.method, None)) is not None:
            return instead
        try:
            return self.respond(request, await request.json() if await request.read() else {})
        except (AssertionError, ValueError, LookupError) as error:
            self.faults.append(error)
            return answer(400, error="InvalidRequest", message=repr(error))


class Bluesky(Service):
    host, password, handle = "bsky.social", "abcd-efgh-2345-wxyz", "persona.bsky.social"
    arguments, secrets = (handle,), (password,)

    def __init__(self):
        super().__init__()
        self.access = self.refresh = ""
        self.lifetime, self.tokens = 7200, []

    def add(self, text, author="visitor.bsky.social", parent="", notify=False):
        return super().add(text, author, parent, notify)

    def did(self, handle):
        return "did:plc:" + handle.split(".")[0].ljust(24, "a")

    def named(self, number, author, _):
        return f"at://{self.did(author)}/app.bsky.feed.post/3k{number}"

    def respond(self, request, body):
        route, query = request.path.removeprefix("/xrpc/"), request.query
        lexicon = self._lexicon(route)
        if body:
            self._valid(
                lexicon.Data, {key: value for key, value in body.items() if key != "record"} | self._record(body)
            )
        elif request.method == "GET":
            lists = ("uris", "actors", "reasons")
            given = {key: query.getall(key) if key in lists else query[key] for key in query}
            self._valid(lexicon.Params, {key: int(v) if str(v).isdigit() else v for key, v in given.items()})
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if route.endswith("createSession"):
            if body["password"] != self.password or body["identifier"] not in (self.handle, self.did(self.handle)):
                return answer(401, error="AuthenticationRequired", message="Invalid identifier or password")
        elif not bearer or bearer != (self.refresh if route.endswith("refreshSession") else self.access):
            return answer(400, error="ExpiredToken", message="Token has expired")
        if (result := self._result(route.rpartition(".")[2], query, body)) is None:
            return answer(400, error="NotFound", message="Post not found")
        lexicon.Response.model_validate(result)
        return answer(**result)

    def _result(self, route, query, body):
        match route:
            case "createSession" | "refreshSession":
                self.access, self.refresh = self._token(), self._token()
                return {"accessJwt": self.access, "refreshJwt": self.refresh} | self._actor(self.handle)
            case "listNotifications":
                views = [self._view(each) for each in self.newest(query["limit"], notified=True)]
                return {"notifications": [each | {"reason": "mention", "isRead": False} for each in views]}
            case "getTimeline":
                return {"feed": [{"post": self._view(each)} for each in self.newest(query["limit"])]}
            case "getPosts":
                return {"posts": [self._view(self.posts[uri]) for uri in query.getall("uris") if uri in self.posts]}
            case "getPostThread":
                return {"thread": self._thread(query["uri"])} if query["uri"] in self.posts else None
            case "getProfiles":
                known = {each.author for each in self.posts.values()}
                return {"profiles": [self._actor(each) for each in query.getall("actors") if each in known]}
            case "createRecord":
                record = body["record"]
                parent = record["reply"]["parent"]["uri"] if "reply" in record else ""
                assert body["repo"] == self.did(self.handle) and record.get("reply") == self._references(parent)
                assert len(regex.findall(r"\X", record["text"])) <= 300 and len(record["text"].encode()) <= 3000
                return {"uri": self.publish(record["text"], parent, record).id, "cid": CID}
        raise LookupError(route)

    def _lexicon(self, name):
        from atproto_client import models

        return getattr(models, "".join(each[0].upper() + each[1:] for each in name.split(".")))

    def _valid(self, model, value):
        return declared(model.model_validate(value, context={"strict_string_format": True}))

    def _record(self, body):
        if "record" not in body:
            return {}
        return {"record": self._valid(self._lexicon(body["collection"]).Record, body["record"])}

    def _token(self):
        claims = {"iat": (now := int(time.time())), "exp": now + self.lifetime, "jti": len(self.tokens)}
        self.tokens.append(f"eyJ0.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln")
        return self.tokens[-1]

    def _actor(self, handle):
        return {"did": self.did(handle), "handle": handle}

    def _references(self, parent):
        root = parent
        while root in self.posts and self.posts[root].parent:
            root = self.posts[root].parent
        return {"root": {"uri": root, "cid": CID}, "parent": {"uri": parent, "cid": CID}} if parent else None

    def _view(self, post):
        record = {"$type": "app.bsky.feed.post", "text": post.text, "createdAt": post.at}
        record |= {"reply": self._references(post.parent)} if post.parent else {}
        return {"uri": post.id, "cid": CID, "author": self._actor(post.author), "record": record, "indexedAt": post.at}

    def _thread(self, uri):
        if not (post := self.posts.get(uri)):
            return {"$type": "app.bsky.feed.defs#notFoundPost", "uri": uri, "notFound": True}
        above = {"parent": self._thread(post.parent)} if post.parent else {}
        return {"$type": "app.bsky.feed.defs#threadViewPost", "post": self._view(post)} | above


class X(Service):
    host, arguments = "api.x.com", ()
    secrets = ("x-api-key-71c2", "x-api-secret/9d+41", "77-x-access-token-5be0", "x-token-secret-0a3f")

    def named(self, number, *_):
        return str(number)

    def respond(self, request, body):
        import xdk

        if not self._is_signed(request):
            return answer(401, title="Unauthorized", detail="Unauthorized")
        users, posts = xdk.users.client.UsersClient, xdk.posts.client.PostsClient
        match request.method, *request.path.split("/")[2:]:
            case "GET", "users", "me":
                return answer(data=self._user(self.handle))
            case "GET", "users", "77", "mentions":
                assert 5 <= int(request.query["max_results"]) <= 100
                return self._page(users.get_mentions, request, self.newest(request.query["max_results"], notified=True))
            case "GET", "users", "77", "timelines", "reverse_chronological":
                return self._page(users.get_timeline, request, self.newest(request.query["max_results"]))
            case "GET", "tweets", number if number in self.posts:
                return self._page(posts.get_by_id, request, [self.posts[number]], one=True)
            case "GET", "tweets", _:
                return answer(errors=[{"title": "Not Found Error"}])
            case "POST", "tweets":
                assert request.content_type == "application/json"
                declared(xdk.schemas.CreatePostsRequest.model_validate(body))
                post = self.publish(body["text"], body.get("reply", {}).get("in_reply_to_tweet_id", ""), body)
                return answer(201, data={"id": post.id, "text": post.text})
        raise LookupError(request.path)

    def _is_signed(self, request):
        from oauthlib.oauth1.rfc5849 import signature

        fields = signature.collect_parameters(
            request.rel_url.raw_query_string, headers=dict(request.headers), exclude_oauth_signature=False
        )
        signed = SimpleNamespace(
            uri=f"https://{self.host}{request.path}",
            http_method=request.method,
            params=[pair for pair in fields if pair[0] != "oauth_signature"],
            signature=(given := dict(fields))["oauth_signature"],
        )
        known = (given["oauth_consumer_key"], given["oauth_token"]) == self.secrets[::2]
        return known and signature.verify_hmac_sha1(signed, *self.secrets[1::2])

    def _user(self, name):
        return {"id": "77" if name == self.handle else str(sum(name.encode())), "name": name, "username": name}

    def _page(self, operation, request, posts, one=False):
        import xdk

        for name, value in request.query.items():
            allowed = typing.get_type_hints(operation, localns=vars(typing))[name.replace(".", "_")]
            TypeAdapter(allowed).validate_python(value if value.isdigit() else value.split(","))
        data = [
            {"id": each.id, "text": each.text.replace("&", "&amp;"), "created_at": each.at}
            | {"author_id": self._user(each.author)["id"]}
            | ({"referenced_posts": [{"type": "replied_to", "id": each.parent}]} if each.parent else {})
            for each in posts
        ]
        declared([xdk.schemas.Post.model_validate(each) for each in data])
        users = [self._user(each.author) for each in posts]
        return answer(data=data[0] if one else data, includes={"users": users}) if data else answer(meta={})


class Moltbook(Service):
    host, arguments, secrets = "www.moltbook.com", (), ("moltbook_sk_3e9b71d0",)
    challenges = False

    def named(self, number, _, parent):
        return f"{parent.partition('/')[0]}/c-{number}" if parent else f"p-{number}"

    def respond(self, request, body):
        if request.headers.get("Authorization") != f"Bearer {self.secrets[0]}":
            return answer(401, success=False, error="Invalid API key")
        match request.method, *request.path.split("/")[3:]:
            case "GET", "agents", "me":
                return answer(agent={"id": "a-1", "name": self.handle})
            case "GET", "feed":
                return answer(posts=[self._item(each) for each in self.newest() if not each.parent])
            case "GET", "notifications":
                return answer(notifications=[{"type": "new_follower"}, *map(self._event, self.newest(notified=True))])
            case _, "posts", post, *_ if post not in self.posts:
                return answer(404, success=False, error="Post not found")
            case "GET", "posts", post:
                return answer(post=self._item(self.posts[post]))
            case "GET", "posts", post, "comments":
                return answer(comments=self._item(self.posts[post])["replies"])
            case "POST", "posts":
                assert body["submolt_name"] and 0 < len(body["title"]) <= 300
                return self._made("post", self.publish(body["content"], "", body))
            case "POST", "posts", post, "comments":
                parent = f"{post}/{body['parent_id']}" if "parent_id" in body else post
                return self._made("comment", self.publish(body["content"], parent, body))
            case "POST", "verify":
                right = body == {"verification_code": "moltbook_verify_1", "answer": "15.00"}
                return answer(success=True) if right else answer(success=False, error="Incorrect answer. Try again.")
        raise LookupError(request.path)

    def _made(self, kind, post):
        challenge = {"verification_code": "moltbook_verify_1", "challenge_text": "tW]eNn-Tyy mI^nUs fI[vE"}
        return answer(201, **{kind: self._item(post) | ({"verification": challenge} if self.challenges else {})})

    def _event(self, post):
        root, _, comment = post.id.partition("/")
        return {"type": "post_comment" if comment else "mention", "relatedPostId": root, "relatedCommentId": comment}

    def _item(self, post):
        item = {"id": post.id.rpartition("/")[2], "content": post.text, "created_at": post.at}
        replies = [self._item(each) for each in self.newest() if each.parent == post.id]
        return item | {"author": {"name": post.author}, "title": post.sent.get("title"), "replies": replies}


class Routes(dict):
    """`Internet.routes`, and whole hosts besides."""

    def get(self, address):
        return super().get(address) or super().get(address.partition("/")[0])


class Networks:
    def __init__(self, internet):
        self.x, self.bluesky, self.moltbook = services = X(), Bluesky(), Moltbook()
        internet.routes = Routes(internet.routes | {each.host: each.serve for each in services})

    async def connect(self, world, name):
        """As an owner does. Returns once the sidecar is up."""
        service = getattr(self, name)
        said = await world.cli("providers", "setup", name, *service.arguments, stdin="\n".join(service.secrets))
        await eventually((world.home / "run/social/serve.sock").exists)
        return said
