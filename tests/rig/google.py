"""A stand-in for Google: consent with PKCE, and a small account for each person. Every API request is validated."""

import base64
import email
import email.policy
import hashlib
import re
import secrets
from dataclasses import dataclass, field

from aiohttp import web
from yarl import URL

from sidecar import rpc

from . import google_discovery

CLIENT_ID, CLIENT_SECRET = "1-rig.apps.googleusercontent.com", "canary-client-5d1e"
HOSTS = ("gmail.googleapis.com", "www.googleapis.com", "people.googleapis.com", "oauth2.googleapis.com")
EVERYTHING = "gmail:write calendar:write drive contacts"


def failure(status, reason="", message="No."):
    return web.json_response(
        {"error": {"code": status, "message": message, "errors": [{"reason": reason}]}}, status=status
    )


def parsed(raw):
    return email.message_from_bytes(base64.urlsafe_b64decode(raw), policy=email.policy.default)


@dataclass
class Account:
    """Its methods are named as Google's are."""

    scopes: set = field(default_factory=set)
    refresh_token: str = field(default_factory=lambda: f"canary-refresh-{secrets.token_hex(8)}")
    access_token: str = ""
    messages: dict = field(default_factory=dict)
    drafts: dict = field(default_factory=dict)
    sent: list = field(default_factory=list)
    events: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)  # each with its content
    people: list = field(default_factory=list)
    calls: list = field(default_factory=list)  # the method's name, the query and the body
    failures: dict = field(default_factory=dict)  # by method: the replies that come before a true one

    def receive(self, raw, thread=""):
        name, raw = f"m{len(self.messages) + 1}", base64.urlsafe_b64encode(raw).decode()
        self.messages[name] = {"id": name, "threadId": thread or f"t-{name}", "labelIds": ["UNREAD"], "raw": raw}
        return name

    def called(self, name):
        return [(query, body) for each, query, body in self.calls if each == name]

    def gmail_users_messages_list(self, request, body, user):
        return _paged(request, "messages", [{"id": each} for each in reversed(self.messages)])

    def gmail_users_messages_get(self, request, body, user, name):
        if request.query["format"] == "raw":
            return self.messages[name]
        mail, wanted = parsed(self.messages[name]["raw"]), request.query.getall("metadataHeaders")
        headers = [{"name": each, "value": str(mail[each])} for each in wanted if each in mail]
        return self.messages[name] | {"raw": None, "snippet": "It&#39;s a snippet", "payload": {"headers": headers}}

    def gmail_users_threads_get(self, request, body, user, name):
        return {"messages": [{"id": each["id"]} for each in self.messages.values() if each["threadId"] == name]}

    def gmail_users_labels_list(self, request, body, user):
        return {"labels": [{"id": "Label_1", "name": "Receipts"}]}

    def gmail_users_drafts_create(self, request, body, user):
        self.drafts[name := f"d{len(self.calls)}"] = body["message"]
        return {"id": name}

    def gmail_users_drafts_get(self, request, body, user, name):
        return {"id": name, "message": self.drafts[name]}

    def gmail_users_drafts_send(self, request, body, user):
        self.sent.append(message := self.drafts.pop(body["id"]))
        return {"id": "sent1", "threadId": message.get("threadId", "new")}

    def calendar_calendars_get(self, request, body, calendar):
        return {"id": calendar, "summary": "Home", "timeZone": "Europe/Berlin"}

    def calendar_calendarList_list(self, request, body):  # noqa: N802
        return {"items": [self.calendar_calendars_get(request, body, "me@example.org")]}

    def calendar_events_list(self, request, body, calendar):
        found = [each for each in self.events.values() if request.query.get("q", "") in each["summary"]]
        return _paged(request, "items", [each for each in found if "recurrence" not in each]) | {
            "timeZone": "Europe/Berlin"
        }

    def calendar_events_get(self, request, body, calendar, name):
        return self.events[name]

    def calendar_events_insert(self, request, body, calendar):
        name = f"e{len(self.events) + 1}"
        self.events[name] = body | {"id": name, "etag": '"1"'}
        return self.events[name]

    def calendar_events_patch(self, request, body, calendar, name):
        if request.headers["If-Match"] != (event := self.events[name])["etag"]:
            return failure(412)
        for end in body.keys() & {"start", "end"}:
            body = body | {end: {key: value for key, value in (event[end] | body[end]).items() if value}}
        event.update(body, etag=f'"{len(self.calls)}"')
        return event

    def calendar_events_delete(self, request, body, calendar, name):
        if request.headers["If-Match"] != self.events[name]["etag"]:
            return failure(412)
        del self.events[name]
        return web.Response(status=204)

    def calendar_freebusy_query(self, request, body):
        busy = [{"start": body["timeMin"], "end": body["timeMax"]}]
        unseen = {"busy": [], "errors": [{"reason": "notFound"}]}
        return {
            "calendars": {each["id"]: {"busy": busy} if each["id"] == "primary" else unseen for each in body["items"]}
        }

    def drive_files_list(self, request, body):
        return _paged(request, "files", [file for file, _ in self.files.values()])

    def drive_files_get(self, request, body, name):
        file, content = self.files[name]
        if request.query.get("alt") != "media":
            return file
        return failure(403, "fileNotDownloadable") if "google-apps" in file["mimeType"] else web.Response(body=content)

    def drive_files_export(self, request, body, name):
        return web.Response(body=self.files[name][1])

    def people_people_searchContacts(self, request, body):  # noqa: N802
        words = request.query.get("query")
        return {"results": [{"person": each} for each in self.people if words and words in str(each)]}

    def people_people_connections_list(self, request, body, whose):
        return _paged(request, "connections", self.people)

    def people_people_get(self, request, body, name):
        return {each["resourceName"]: each for each in self.people}[f"people/{name}"]


class Google:
    def __init__(self, internet):
        self.accounts, self.faults, self._codes = [], [], {}
        internet.routes = Routes(internet.routes, self._answer)

    def consent(self, link):
        """What a person does in a browser. Returns their account, and the address that they land on."""
        asked = (url := URL(link)).query
        assert (url.host, asked["client_id"], asked["response_type"]) == ("accounts.google.com", CLIENT_ID, "code")
        assert (asked["code_challenge_method"], asked["access_type"]) == ("S256", "offline")
        self.accounts.append(account := Account(set(asked["scope"].split())))
        self._codes[code := f"4/0A{secrets.token_urlsafe(48)}"] = account, asked
        return account, str(
            URL(asked["redirect_uri"]).with_query(state=asked["state"], code=code, scope=asked["scope"])
        )

    async def link_for(self, world, user, access):
        said = await world.exchange(user, f"/providers connect google {access}", "Open this link")
        return re.search(r"https:[^\s)]+", said)[0]

    async def connect(self, world, user, access=EVERYTHING):
        """As the chat's command does it, without waiting for Telegram's pace."""
        vault = rpc.Client(world.home / "run/vault/consent.sock")
        account, landed = self.consent((await vault.call("begin", actor=str(user), access=access.split()))["link"])
        await vault.call("finish", actor=str(user), landed=landed)
        return account

    async def _answer(self, request):
        if request.host == "oauth2.googleapis.com":
            return self._oauth(request.path, await request.post())
        body = await request.json() if await request.read() else None
        try:
            method, values = google_discovery.checked(request.method, request.url, body)
        except (AssertionError, ValueError) as fault:
            self.faults.append(f"{request.method} {request.url}: {fault}")
            return failure(400, message=str(fault))
        token = request.headers.get("Authorization")
        if not (account := next((each for each in self.accounts if token == f"Bearer {each.access_token}"), None)):
            return failure(401, "authError")
        if not account.scopes & set(method["scopes"]):
            return failure(403, "insufficientPermissions")
        account.calls.append((name := method["id"].replace(".", "_"), request.query, body))
        if waiting := account.failures.get(name):
            return waiting.pop(0)
        try:
            answer = getattr(account, name)(request, body, *values)
        except KeyError as missing:
            return failure(404, "notFound", f"{missing} was not found.")
        return web.json_response(answer) if isinstance(answer, dict) else answer

    def _oauth(self, path, form):
        token = form.get("refresh_token") or form.get("token")
        account = next((each for each in self.accounts if token and each.refresh_token == token), None)
        if path == "/revoke" and account:
            account.refresh_token = account.access_token = ""
            return web.json_response({})
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return web.json_response({"error": "invalid_client"}, status=401)
        granted = {}
        if form["grant_type"] == "authorization_code" and form["code"] in self._codes:
            owner, asked = self._codes.pop(form["code"])
            digest = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
            if (digest.rstrip("="), form["redirect_uri"]) == (asked["code_challenge"], asked["redirect_uri"]):
                account, granted = owner, {"refresh_token": owner.refresh_token, "scope": " ".join(owner.scopes)}
        if not account:
            return web.json_response({"error": "invalid_grant"}, status=400)
        account.access_token = f"canary-access-{secrets.token_hex(8)}"
        return web.json_response(granted | {"access_token": account.access_token, "expires_in": 3599})


class Routes(dict):
    """The stand-in internet's routes, and every path at Google's hosts."""

    def __init__(self, others, answer):
        super().__init__(others)
        self._answer = answer

    def get(self, address):
        return self._answer if address.split("/")[0] in HOSTS else super().get(address)


def _paged(request, name, items):
    start = int(request.query.get("pageToken", "Page0x9Zk4Qw71-0").split("-")[1])
    end = start + int(request.query.get("maxResults") or request.query["pageSize"])
    return {name: items[start:end]} | ({"nextPageToken": f"Page0x9Zk4Qw71-{end}"} if end < len(items) else {})
