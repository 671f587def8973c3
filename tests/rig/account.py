"""Telegram as a user account sees it: a few people, chats and messages, and whatever a test scripts."""

import asyncio
import contextlib
import inspect
import itertools
import struct
import sys
from dataclasses import replace
from datetime import UTC, datetime

from telethon import functions, types, utils

from providers.account import pace
from providers.account.__main__ import main as sidecar_main
from relay.providers.client import Client
from relay.providers.registry import Provider
from sidecar import rpc
from sidecar.contract import Call
from sidecar.home import Home
from sidecar.sealed import SealedStore

from .mtproto import RpcError, Server
from .telegram import BOT
from .world import ADMIN, eventually

NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)


def make(kind, **fields):
    """Any object of the schema. A field that must be there, and is not given, is zero or empty."""
    blanks = {"int": 0, "str": "", "bytes": b"", "bool": False, "float": 0.0, "typing.List": [], "typing.Optional": NOW}
    for name, each in list(inspect.signature(kind.__init__).parameters.items())[1:]:
        written = each.annotation.__name__ if isinstance(each.annotation, type) else str(each.annotation)
        if each.default is each.empty and name not in fields:
            fields[name] = blanks[written.partition("[")[0]]
    return kind(**fields)


def user(number, name, username=None, **more):
    return types.User(number, access_hash=7 * number, first_name=name, username=username, **more)


def channel(number, title, username=None, **more):
    return types.Channel(number, title, types.ChatPhotoEmpty(), NOW, access_hash=7 * number, username=username, **more)


ME, SECOND = user(ADMIN, "Owner", "owner", phone="15550000042"), user(5000, "Helper", "helper")
ALICE, BOB = user(1001, "Alice", "alice", phone="15550001001", contact=True), user(1002, "Bob", "bobby")
OUR_BOT = user(BOT["id"], "Relay", BOT["username"], bot=True, bot_info_version=1)
BOTFATHER, TELEGRAM = user(93372553, "BotFather", "BotFather", bot=True, bot_info_version=1), user(777000, "Telegram")
TEAM, NEWS = channel(2001, "Team", "team", megagroup=True, creator=True), channel(2002, "News", "news", broadcast=True)
WITH_BOT = channel(2003, "With the bot", "withbot", megagroup=True)
FAMILY = make(types.Chat, id=3001, title="Family", photo=types.ChatPhotoEmpty(), participants_count=3)


class Telegram:
    """A request is answered by `script[its class]`, a value or a function of it, or else by the method of its name."""

    def __init__(self):
        self.server, self.owners = Server(self._answer), {}  # by key
        self.reset()
        self.pts = 1

    def reset(self):
        self.users, self.chats = [ME, SECOND, ALICE, BOB, OUR_BOT, BOTFATHER, TELEGRAM], [TEAM, NEWS, WITH_BOT, FAMILY]
        self.script, self.seen, self.messages, self.with_bot = {}, [], [], [WITH_BOT]
        self.unread, self._numbers = {}, itertools.count(1)  # by chat id

    def log_in(self, home, alias="main", owner=ME):
        """Stores a key in the vault, as a login would."""
        self.owners[key := self.server.new_key()] = owner
        stored = {"api_id": 12345, "api_hash": "f" * 32, "centre": [2, "149.154.167.51", 443], "key": key.hex()}
        stored["user"] = {"id": owner.id, "username": owner.username, "name": owner.first_name}
        with SealedStore(home, "vault").edit() as entries:
            entries.setdefault("/accounts", {})[alias] = stored

    def got(self, kind):
        return [each for each in self.seen if isinstance(each, kind)]

    def add(self, chat, text, sender=None, **more):
        """Puts a message into a chat's history."""
        sender = sender or (chat if isinstance(chat, types.User) else ALICE)
        fields = {"peer_id": utils.get_peer(chat), "date": NOW, "message": text, "from_id": utils.get_peer(sender)}
        self.messages.append(message := types.Message(next(self._numbers), **fields | more))
        return message

    def updates(self, *updates):
        return types.Updates(list(updates), self.users, self.chats, NOW, 0)

    def new(self, message):
        """The update for it."""
        if isinstance(message.peer_id, types.PeerChannel):
            return types.UpdateNewChannelMessage(message, 0, 0)
        self.pts += 1
        return types.UpdateNewMessage(message, self.pts, 1)

    def push(self, *updates, owner=ME):
        for link in self.server.links:
            if self.owners.get(link.key) is owner:
                link.send(bytes(self.updates(*updates)))

    def found(self, messages):
        return make(types.messages.Messages, messages=messages, chats=self.chats, users=self.users)

    def entity(self, peer):
        if isinstance(peer, types.InputPeerSelf | types.InputUserSelf):
            return self.caller
        number = next(getattr(peer, name) for name in ("user_id", "channel_id", "chat_id") if hasattr(peer, name))
        found = next((each for each in self.users + self.chats if each.id == number), None)
        if not found or getattr(peer, "access_hash", 7 * number) != 7 * number:
            raise RpcError(400, "PEER_ID_INVALID")
        return found

    def history(self, peer):
        wanted = utils.get_peer(self.entity(peer))
        return (each for each in reversed(self.messages) if each.peer_id == wanted)

    def _answer(self, request, link):
        self.seen.append(request)
        self.link, self.caller = link, self.owners.get(link.key)
        if type(request) in self.script:
            scripted = self.script[type(request)]
            return scripted(request) if callable(scripted) else scripted
        if not (self.caller or isinstance(request, functions.help.GetConfigRequest)):
            raise RpcError(401, "AUTH_KEY_UNREGISTERED")
        return getattr(self, type(request).__name__.removesuffix("Request"))(request)

    def _sent(self, request, text, **more):
        message = self.add(self.entity(request.peer), text, self.caller, out=True, **more)
        return self.updates(types.UpdateMessageID(message.id, request.random_id), self.new(message))

    # ruff: noqa: N802

    def GetConfig(self, _):
        return make(types.Config, this_dc=2, dc_options=[types.DcOption(2, "149.154.167.51", 443)])

    def GetState(self, _):
        return types.updates.State(self.pts, 0, NOW, 0, 0)

    def GetDifference(self, _):
        return types.updates.DifferenceEmpty(NOW, 0)

    def GetChannelDifference(self, request):
        return types.updates.ChannelDifferenceEmpty(request.pts, final=True)

    def GetUsers(self, request):
        return list(map(self.entity, request.id))

    def GetChannels(self, request):
        return types.messages.Chats(list(map(self.entity, request.id)))

    def GetChats(self, request):
        return types.messages.Chats([each for each in self.chats if each.id in request.id])

    def GetContacts(self, _):
        people = [each for each in self.users if each.contact]
        return types.contacts.Contacts([types.Contact(each.id, False) for each in people], len(people), people)

    def GetCommonChats(self, request):
        return types.messages.Chats(self.with_bot if self.entity(request.user_id) is OUR_BOT else [TEAM, WITH_BOT])

    def ResolveUsername(self, request):
        for each in self.users + self.chats:
            if (getattr(each, "username", "") or "").lower() == request.username.lower():
                users, chats = ([each], []) if isinstance(each, types.User) else ([], [each])
                return types.contacts.ResolvedPeer(utils.get_peer(each), chats, users)
        raise RpcError(400, "USERNAME_NOT_OCCUPIED")

    def GetDialogs(self, _):
        latest, dialogs = {utils.get_peer_id(each.peer_id): each for each in self.messages}, []
        for each in self.users + self.chats:
            top, unread = latest.get(number := utils.get_peer_id(each)), self.unread.get(number, 0)
            fields = {"peer": utils.get_peer(each), "top_message": top.id if top else 0, "unread_count": unread}
            if unread:
                theirs = [it.id for it in self.messages if it.peer_id == fields["peer"] and not it.out]
                fields["read_inbox_max_id"] = max(theirs[:-unread], default=0)
            dialogs.append(make(types.Dialog, **fields, notify_settings=types.PeerNotifySettings()))
        return types.messages.Dialogs(dialogs, list(latest.values()), self.chats, self.users)

    def GetHistory(self, request):
        older = (each for each in self.history(request.peer) if request.min_id < each.id < (request.offset_id or 2**31))
        page = self.found(list(itertools.islice(older, min(request.limit, 100))))
        return types.messages.MessagesSlice(len(self.messages), page.messages, [], page.chats, page.users)

    def GetMessages(self, request):
        """Outside channels, a number alone finds a message."""
        private = (each for each in self.messages if not isinstance(each.peer_id, types.PeerChannel))
        known = {each.id: each for each in (self.history(request.channel) if hasattr(request, "channel") else private)}
        return self.found([known.get(each.id, types.MessageEmpty(each.id, None)) for each in request.id])

    def SendMessage(self, request):
        return self._sent(request, request.message, entities=request.entities)

    def SendMedia(self, request):
        return self._sent(request, request.message, entities=request.entities)

    def SaveFilePart(self, _):
        return True


def numbers(*values):
    """A result that is a vector of `int`."""
    return struct.pack(f"<Ii{len(values)}i", 0x1CB5C415, len(values), *values)


class Sidecar:
    """The vault's process and the sidecar, without a relay. Writes are signed as if approved, and are not paced."""

    def __init__(self, home, telegram, client):
        self.home, self.telegram, self.client = home, telegram, client
        self.control = rpc.Client(home.socket("account", "control"))

    async def card(self, action, /, **params):
        return (await self.client.prepare(Call("test", "account", "telegram", action, params))).card

    async def call(self, action, /, **params):
        call = Call("test", "account", "telegram", action, params)
        try:
            if card := await self.card(action, **params):
                return (await self.client.write(replace(call, params=card.params))).data
            return (await self.client.read(call)).data
        finally:
            faults, self.telegram.server.faults = self.telegram.server.faults, []
            assert not faults


@contextlib.asynccontextmanager
async def open_sidecar(folder, monkeypatch, aliases=(("main", ME),)):
    home, telegram = Home(folder), Telegram()
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("RELAY_HOME", str(folder))
    monkeypatch.setattr(pace, "RATES", dict.fromkeys(pace.RATES, (10**6, 1)))
    async with telegram.server.serving() as address, Client(home, Provider("account")) as client:
        monkeypatch.setenv("RELAY_VAULT_MTPROTO", address)
        for alias, owner in aliases:
            telegram.log_in(home, alias, owner)
        vault = await asyncio.create_subprocess_exec(sys.executable, "-m", "vault")
        running = asyncio.create_task(sidecar_main(home))
        try:
            await rpc.Client(home.socket("account", "health"), patience=60).call("problems")
            await (sidecar := Sidecar(home, telegram, client)).control.call(
                "set_bot", id=BOT["id"], username=BOT["username"]
            )
            yield sidecar
        finally:
            running.cancel()
            await asyncio.wait([running])
            vault.kill()
            await vault.wait()


@contextlib.asynccontextmanager
async def with_account(world, aliases=(("main", ME),), **settings):
    """Starts and claims the whole product, with these accounts logged in. Gives the stand-in."""
    telegram = Telegram()
    async with telegram.server.serving() as world.env["RELAY_VAULT_MTPROTO"]:
        for alias, owner in aliases:
            telegram.log_in(Home(world.home), alias, owner)
        await world.start(**settings)
        await world.cli("providers", "add", "account")
        await world.claim()
        await eventually((world.home / "run/relay/account.sock").exists)
        yield telegram
        assert not telegram.server.faults
