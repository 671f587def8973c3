"""An account's events: webhooks, rules and user mode, through the whole product."""

import base64
import hmac
import json
import re
import sqlite3
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from telethon import functions, types

from .rig.account import (
    ALICE,
    BOB,
    ME,
    NEWS,
    OUR_BOT,
    SECOND,
    TEAM,
    TELEGRAM,
    WITH_BOT,
    channel,
    make,
    user,
    with_account,
)
from .rig.model import Step
from .rig.mtproto import RpcError
from .rig.speech_service import KEY, SpeechService
from .rig.voice import voice_note
from .rig.world import ADMIN, eventually, serving

Send = functions.messages.SendMessageRequest
OTHER_BOT = user(1003, "Other", "otherbot", bot=True, bot_info_version=1)


class Scene:
    def __init__(self, world, telegram):
        self.world, self.telegram = world, telegram

    async def cli(self, *words, **options):
        return await self.world.cli("account", *words, **options)

    async def wants(self, *pair):
        file = self.world.home / "account/wanted.json"
        await eventually(lambda: file.exists() and list(pair) in json.loads(file.read_text()))

    def friend(self):
        self.telegram.users.append(found := user(self.world.new_user(), "Friend"))
        return found

    def says(self, chat, text, sender=None, to=SECOND, ago=0, **more):
        message = self.telegram.add(chat, text, sender, date=datetime.now(UTC) - timedelta(seconds=ago), **more)
        kind = types.UpdateNewMessage if isinstance(chat, types.User) else types.UpdateNewChannelMessage
        self.telegram.push(kind(message, 0, 0), owner=to)  # unnumbered: the stand-in has one count for all accounts
        return message

    def sent(self, chat=None):
        return [each for each in self.telegram.got(Send) if chat in (None, self.telegram.entity(each.peer))]

    async def hears(self, chat, words):
        return (await eventually(lambda: [each for each in self.sent(chat) if words in each.message]))[0]

    def ask(self, chat, *steps, verdict="allow", **more):
        self.says(chat, (question := self.world.model.ask(*steps, verdict=verdict)).text, **more)
        return question

    async def converse(self, chat, *steps, **more):
        await self.hears(chat, (question := self.ask(chat, *steps, **more)).answer)
        return question

    def serves(self, content):
        self.telegram.script[functions.upload.GetFileRequest] = types.upload.File(
            types.storage.FileUnknown(), 0, content
        )

    async def audited(self, words):
        await eventually(lambda: self.world.query(f"SELECT 1 FROM audit WHERE event || details LIKE '%{words}%'"))

    def spooled(self):
        database = sqlite3.connect(self.world.home / "account/events.db")
        found = database.execute("SELECT body FROM events WHERE body IS NOT NULL").fetchall()
        database.close()
        return found


@pytest.fixture(scope="module")
async def scene(relay_unstarted):
    aliases = [("main", ME), ("work", SECOND)]
    async with with_account(relay_unstarted, aliases, user_messages_per_minute=600) as telegram:
        telegram.users.append(OTHER_BOT)
        telegram.script[functions.messages.SetTypingRequest] = True
        scene = Scene(relay_unstarted, telegram)
        assert "work: user mode is on" in await scene.cli("user-mode", "on", "-a", "work")
        await scene.wants(SECOND.id, "user_mode")
        yield scene


async def test_user_mode_answers_the_allowed_in_style_and_is_silent_to_the_rest(scene):
    scene.says(BOB, "a stranger's words")
    scene.says(BOB, "/start ABCD-EFGH")
    scene.says(TEAM, "a group's own talk", friend := scene.friend())
    await scene.converse(friend, Step(text="**Bold** words"))
    styled = await scene.hears(friend, "Bold")
    assert styled.no_webpage and isinstance(styled.entities[0], types.MessageEntityBold)
    await scene.converse(TEAM, sender=friend, mentioned=True)
    assert not scene.sent(BOB) and len(scene.sent(TEAM)) == 1
    assert not scene.world.telegram.chat(friend.id) and not scene.world.telegram.chat(BOB.id)
    assert not [each for each in scene.telegram.seen if re.match("Read|Delete|Edit", type(each).__name__)]
    await eventually(lambda: not scene.spooled())
    assert b"stranger's words" not in (stored := scene.world.stored()) and b"own talk" not in stored


async def test_a_card_goes_to_the_admin_and_cannot_be_answered_from_the_accounts_chat(scene):
    step = Step(tool=("account__telegram_send_message", {"chat": "@alice", "text": "Approved", "account": "work"}))
    question = scene.ask(ME, step, Step())
    card = await scene.world.card(ADMIN, "user mode")
    scene.says(friend := scene.friend(), "/approve " + re.findall(r"/deny (\w+)", card.text)[-1])
    await scene.hears(friend, "only in the bot's chat")
    scene.says(friend, "/new")
    await scene.hears(friend, "new conversation")
    assert not scene.sent(ALICE) and not [each for each in scene.sent() if "/deny" in each.message]
    await scene.world.tap(ADMIN, card, "Approve")
    await scene.hears(ME, question.answer)
    await scene.hears(ALICE, "Approved")


async def test_what_another_logged_in_account_writes_is_no_command(scene):
    question = scene.world.model.ask()
    scene.says(ME, f"/new {question.text}")
    await scene.hears(ME, question.answer)
    assert scene.world.query("SELECT 1 FROM marks WHERE source = 'a forwarded message'")


async def test_files_come_and_go_and_the_bots_tools_are_absent(scene):
    name = types.DocumentAttributeFilename("notes.txt")
    document = make(types.Document, id=5, mime_type="text/plain", size=9, dc_id=2, attributes=[name])
    scene.serves(b"nine days")
    steps = Step(shell="cat attachments/* | tee out.txt"), Step(tool=("send_file", {"path": "out.txt"}))
    media = types.MessageMediaDocument(document=document)
    question = await scene.converse(scene.friend(), *steps, Step(tool=("roll_dice", {})), Step(), media=media)
    assert "nine days" in question.tool_results[0] and "no tool" in question.tool_results[2]
    assert scene.telegram.got(functions.upload.SaveFilePartRequest)[-1].bytes == b"nine days"
    assert scene.telegram.got(functions.messages.SendMediaRequest)[-1].media.attributes[0].file_name == "out.txt"


async def test_rules_fire_once_and_on_nothing_that_could_loop(scene):
    assert "RE2" in await scene.cli("rule", "add", "-a", "main", "--reply", "x", "--match", "(?=a)", fails=True)
    await scene.cli("rule", "add", "-a", "main", "--forward-to", "@team", "--in", "all", "--match", "^urgent")
    await scene.cli("rule", "add", "-a", "main", "--reply", "Away", "--match", "(?i)hello")
    await scene.wants("main", "message_new")
    forward = functions.messages.ForwardMessagesRequest
    scene.telegram.script[forward] = scene.telegram.updates()
    for chat, more in ((OTHER_BOT, {}), (SECOND, {}), (BOB, {"out": True}), (BOB, {"ago": 3600}), (TEAM, {})):
        scene.says(chat, "urgent hello", to=ME, **more)
    for _ in range(3):
        scene.says(ALICE, "Hello", to=ME)
    post = scene.says(NEWS, "urgent news", NEWS, to=ME, post=True)
    assert [each.id for each in await eventually(lambda: scene.telegram.got(forward))] == [[post.id]]
    assert [each.peer.user_id for each in scene.sent() if each.message == "Away"] == [ALICE.id]
    hundred = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 99)"
    copies = "SELECT NULL, rule, account, peer, action, at, NULL FROM account_firings, n WHERE peer < 0"
    scene.world.query(f"INSERT INTO account_firings {hundred} {copies}")
    scene.says(NEWS, "urgent again", NEWS, to=ME, post=True)
    await scene.audited("account rule capped")
    assert len(scene.telegram.got(forward)) == 1


async def test_a_webhook_gets_signed_events_in_order_and_once_across_a_power_cut(scene, service):
    world, telegram, taken, working = scene.world, scene.telegram, [], False

    async def receive(request):
        if working:
            taken.append(await request.json())
        return web.Response(status=200 if working else 503)

    service.routes["/in"] = receive
    secret = re.search(r"whsec_(\S+)", await scene.cli("webhook", "add", f"{service.url}/in", "--events", "all"))[1]
    assert "relayctl network" in await scene.cli("webhook", "test", 1, fails=True) and not service.seen
    await world.cli("network", "add", service.url.removeprefix("http://"))
    await scene.wants("", "message_new")
    for chat in (OUR_BOT, TELEGRAM, WITH_BOT):
        scene.says(chat, "code 12345", to=ME)
    first = scene.says(BOB, "first", to=ME)
    await eventually(lambda: service.seen)

    # The relay dies holding a letter whose fate it cannot know, and an event comes while it is gone.
    def refuse(_):
        raise RpcError(420, "FLOOD_WAIT_60")

    telegram.script[Send], friend = refuse, scene.friend()
    lost = await scene.hears(friend, scene.ask(friend, Step()).answer)
    world.running("-m", "relay")[0].suspend()
    second = scene.says(BOB, "second", to=ME)
    await eventually(lambda: "second" in str(scene.spooled()))
    world.kill()
    del telegram.script[Send]
    working, telegram.seen = True, []
    await world.start()
    assert (await scene.hears(friend, lost.message)).random_id == lost.random_id
    await eventually(lambda: len({each.key for each in telegram.server.links}) == 2)
    await eventually(lambda: "second" in str(taken))

    first.message, first.edit_date, telegram.pts = "changed", datetime.now(UTC), telegram.pts + 2
    peer, thumbs = second.peer_id, types.MessageReactions([types.ReactionCount(types.ReactionEmoji("👍"), 1)])
    added = types.MessageActionChatAddUser([BOB.id])
    joined = types.MessageService(900, types.PeerChannel(TEAM.id), first.date, action=added)
    for update in (
        types.UpdateNewMessage(second, 0, 0),
        types.UpdateEditMessage(first, 0, 0),
        types.UpdateDeleteMessages([first.id - 2, first.id], 0, 0),
        types.UpdateReadHistoryOutbox(peer, second.id, 0, 0),
        types.UpdateMessageReactions(peer, second.id, thumbs),
        types.UpdateNewChannelMessage(joined, 0, 0),
    ):
        telegram.push(update)
    await eventually(lambda: "chat_action" in str(taken))
    mine = [each for each in taken if each["account"] == "main"]
    assert [(each["type"], each.get("message", {}).get("text")) for each in mine] == [
        ("message_new", "first"),
        ("message_new", "second"),
        ("message_edited", "changed"),
        *((kind, None) for kind in ("message_deleted", "message_read", "reaction", "chat_action")),
    ]
    headers = {name.lower(): value for name, value in service.seen[-1].headers.items()}
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + service.seen[-1].body
    digest = hmac.digest(base64.b64decode(secret), signed, "sha256")
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    assert secret.encode() not in world.stored()

    working = False
    await eventually(lambda: not world.query("SELECT 1 FROM account_deliveries"))
    for text in ("third", "fourth"):
        telegram.push(types.UpdateNewMessage(telegram.add(BOB, text), 0, 0))
        await eventually(lambda: world.query("SELECT 1 FROM account_deliveries"))
        world.query("UPDATE account_deliveries SET at = 0")
        await eventually(lambda: not world.query("SELECT 1 FROM account_deliveries"))
    await world.exchange(ADMIN, "/stop", "Nothing is running")
    assert world.telegram.text(ADMIN).count("giving up") == 1


async def test_a_photo_is_seen_and_a_voice_note_is_heard(scene):
    scene.serves(jpeg := b"\xff\xd8\xff\xe0" + bytes(range(40)))
    photo = make(types.Photo, id=6, dc_id=2, sizes=[types.PhotoSize("x", 8, 8, len(jpeg))])
    question = await scene.converse(friend := scene.friend(), media=types.MessageMediaPhoto(photo=photo))
    assert base64.b64encode(jpeg).decode() in str(question.requests[-1])
    scene.serves(audio := voice_note("hello"))
    spoken = [types.DocumentAttributeAudio(1, voice=True)]
    note = make(types.Document, id=7, mime_type="audio/ogg", size=len(audio), dc_id=2, attributes=spoken)
    service, question = SpeechService(), scene.world.model.ask()
    service.transcript = question.text
    async with serving(service.app) as url:
        await scene.world.cli("vault", "add", "openai", "--upstream", url, stdin=KEY)
        scene.says(friend, "", media=types.MessageMediaDocument(document=note))
        await scene.hears(friend, question.answer)


async def test_an_answer_stays_in_its_topic(scene):
    topic = scene.telegram.add(TEAM, "A topic").id
    header = types.MessageReplyHeader(forum_topic=True, reply_to_msg_id=topic)
    question = scene.ask(TEAM, sender=scene.friend(), mentioned=True, reply_to=header)
    assert (await scene.hears(TEAM, question.answer)).reply_to.reply_to_msg_id == topic


async def test_a_members_reminder_stays_in_their_chat(scene):
    step = Step(tool=("schedule", {"text": "see the doctor", "when": "in 1s"}))
    scene.ask(friend := scene.friend(), step, Step())
    await scene.hears(friend, "⏰ see the doctor")
    assert "Task" in (await scene.hears(friend, "see the doctor")).message
    assert "doctor" not in scene.world.telegram.text(ADMIN)


async def test_a_code_and_a_held_messages_card_are_answered_through_the_bot(scene):
    world, friend = scene.world, scene.friend()
    code = await world.enrol(friend.id)
    await world.exchange(friend.id, "/auth logout", "will need a code")
    question = scene.ask(friend, verdict="warn")
    await world.hears(friend.id, "Send the six digits")
    scene.says(friend, digits := await code())
    await scene.hears(friend, "only in the bot's chat")
    assert not question.requests
    await world.exchange(friend.id, digits, "Verified")
    await scene.hears(friend, "waiting for the admin")
    await world.tap(ADMIN, await world.card(ADMIN, "Run this message"), "Approve")
    await scene.hears(friend, question.answer)


async def test_a_chat_that_never_stops_is_capped(scene):
    scene.telegram.chats.append(group := channel(2004, "Echo", megagroup=True))
    friend = scene.friend()
    for _ in range(45):
        scene.says(group, "/another_bots_command", friend, mentioned=True)
    await scene.audited("user mode%cap")


async def test_two_accounts_in_user_mode_do_not_answer_each_other(scene):
    await scene.cli("user-mode", "on", "-a", "main")
    await scene.wants(ME.id, "user_mode")
    before = scene.world.query(count := f"SELECT count(*) FROM inbox WHERE sender = {ADMIN}")
    scene.says(ME, "Are you there?")
    await scene.converse(scene.friend())
    assert scene.world.query(count) == before


async def test_once_user_mode_is_off_the_account_is_silent(scene):
    step = Step(tool=("schedule", {"text": "too late", "when": "in 1 day"}))
    await scene.converse(friend := scene.friend(), step, Step())
    task = re.search(r"Task (\d+)", (await scene.hears(friend, "too late")).message)[1]
    await scene.cli("user-mode", "off")
    before, question = len(scene.sent()), scene.ask(friend)
    scene.world.telegram.say(friend.id, f"/task run {task}")
    await scene.audited("undelivered%User mode is off")
    assert len(scene.sent()) == before and not question.requests
