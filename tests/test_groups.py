import asyncio
import itertools
import json

from .rig.model import Step
from .rig.telegram import BOT, user_json
from .rig.world import ADMIN, STRANGER, eventually

GROUPS = itertools.count(-500, -1)


async def mention(relay, user, group, *steps, **fields):
    return await relay.send(user, *steps, words="@Rig_Bot", chat=group, **fields)


async def goes_unheard(relay, user, group, words="@rig_bot"):
    question = relay.model.ask(words=words)
    relay.telegram.say(user, question.text, chat=group)
    await relay.exchange(ADMIN, "/ping", "Pong", chat=next(GROUPS))
    await asyncio.sleep(1.2)
    return not question.requests and question.tag.encode() not in relay.stored()


async def test_a_group_needs_a_mention_or_a_reply_from_someone_allowed(relay):
    group, user = next(GROUPS), relay.new_user()
    assert await goes_unheard(relay, user, group, "") and await goes_unheard(relay, STRANGER, group)
    for anothers in ("/help@other_bot", "/weather London"):
        relay.telegram.say(user, anothers, chat=group)
    await mention(relay, user, group)
    await relay.send(user, chat=group, reply_to_message={"message_id": 1, "from": BOT, "text": "earlier"})
    assert len(relay.telegram.chat(group)) == 2


async def test_the_policy_changes_live_for_one_group(relay):
    group, other, user = next(GROUPS), next(GROUPS), relay.new_user()
    await relay.exchange(ADMIN, "/policy", "groups: allowlist", chat=group)
    await relay.tap(ADMIN, relay.cards(group)[0], "groups: open")
    await relay.exchange(ADMIN, "/policy mention off", "mention: off", chat=group)
    question = await relay.send(STRANGER, chat=group)
    assert "bash" not in json.dumps(question.requests[0]["tools"]) and await goes_unheard(relay, STRANGER, other)
    await relay.exchange(ADMIN, "/policy groups admin-only", "admin-only", chat=other)
    assert await goes_unheard(relay, user, other) and "/policy" in relay.telegram.text(other)
    await relay.exchange(ADMIN, "/policy groups disabled", "disabled", chat=other)
    assert await goes_unheard(relay, ADMIN, other)


async def test_nothing_personal_enters_a_group(relay, service, tmp_path):
    await relay.cli("vault", "add", "api.example.org", "--upstream", service.url, stdin="the-owners-secret")
    await relay.cli("folders", "add", tmp_path, "--name", "papers")
    private = await relay.converse(ADMIN, Step(shell="echo private > note"), Step())
    question = await mention(relay, ADMIN, group := next(GROUPS), Step(shell="ls note /host"), Step())
    assert question.tool_results[0].count("No such file") == 2
    assert not any(each in json.dumps(question.requests) for each in (private.tag, "api.example.org", "papers"))
    await relay.exchange(ADMIN, "/invite READ_ONLY", "in private", chat=group)
    await relay.exchange(ADMIN, "/me", "Tier: WRITE_LOCAL", chat=group)


async def test_members_share_a_marked_conversation_and_only_the_sender_answers_a_card(relay):
    group, ann, bob = next(GROUPS), relay.new_user(), relay.new_user()
    first = await mention(relay, ann, group, Step(shell="echo shared > note"), Step())
    question = relay.model.ask(Step(shell="cat note"), Step(shell="curl -s https://docs.example.org/"), Step())
    relay.telegram.say(bob, f"@rig_bot {question.text}", chat=group)
    card = await relay.card(group, "other people in this chat")
    assert "not yours" in await relay.tap(ann, card, "Approve")
    await relay.tap(bob, card, "Deny")
    assert (await relay.answered(group, question))[0] == "shared"
    assert first.answer in json.dumps(question.requests[0]) and f"User{bob}" in json.dumps(question.requests[0])


async def test_quick_messages_in_a_group_are_one_turn(relay):
    group, user, questions = next(GROUPS), relay.new_user(), [relay.model.ask(words="@rig_bot") for _ in range(3)]
    for question in questions:
        relay.telegram.say(user, question.text, chat=group)
    await relay.answered(group, questions[-1])
    assert [len(each.requests) for each in questions] == [0, 0, 1] and questions[0].answer in relay.telegram.text(group)


async def test_only_a_real_topic_routes_and_each_has_its_own_conversation(relay):
    group, user = next(GROUPS), relay.new_user()
    general = await mention(relay, user, group, message_thread_id=3)
    created = {"message_id": 4, "from": BOT, "forum_topic_created": {"name": "Topic"}}
    topic = await mention(relay, user, group, message_thread_id=4, is_topic_message=True, reply_to_message=created)
    assert [each.params.get("message_thread_id") for each in relay.telegram.chat(group)] == [None, "4"]
    assert general.tag not in topic.history


async def test_rights_history_and_files_follow_a_group_to_its_new_id(relay):
    await relay.exchange(ADMIN, "/policy groups open", "open", chat=-42)
    before = await mention(relay, ADMIN, -42, Step(shell="echo kept > note"), Step())
    relay.telegram.say(ADMIN, None, chat=-42, migrate_to_chat_id=-10042)
    after = await mention(relay, STRANGER, -10042, Step(tool=("read", {"path": "note"})), Step())
    assert after.tool_results == ["1\tkept"] and before.answer in json.dumps(after.requests[0])


async def test_a_tool_is_switched_for_everyone_or_for_one_group(relay):
    group, user = next(GROUPS), relay.new_user()
    await relay.exchange(ADMIN, "/modules write admin", "admin: write")
    await relay.exchange(ADMIN, "/modules bash off", "off: bash", chat=group)
    assert "/modules" in await relay.use(user, "write", path="a", content="b")
    assert "Wrote" in await relay.use(ADMIN, "write", path="a", content="b")
    question = await mention(
        relay, ADMIN, group, Step(tool=("use_tool", {"name": "bash", "arguments": {"command": "ls"}})), Step()
    )
    assert "/modules" in question.tool_results[0] and '"bash"' not in json.dumps(question.requests[0]["tools"])
    assert await relay.shell(user, "echo fine") == "fine"
    await relay.exchange(ADMIN, "/modules write all", "all:")


async def test_private_chats_can_be_opened_to_all_with_some_tools_kept_for_the_listed(relay):
    await relay.exchange(ADMIN, "/policy dm open", "dm: open")
    await relay.exchange(ADMIN, "/modules search listed", "listed: search")
    await relay.exchange(777, "/me", "READ_ONLY")
    assert "/modules" in await relay.use(777, "search", pattern="")
    assert await relay.use(relay.new_user(), "search", pattern="") == "(no match)"
    await relay.exchange(ADMIN, "/policy dm admin-only", "dm: admin-only")
    await relay.exchange(relay.new_user(), "hello", "closed this chat")
    await relay.exchange(ADMIN, "/policy dm allowlist", "dm: allowlist")


async def test_guests_are_answered_only_when_switched_on_and_apart_from_every_other_chat(relay):
    def ask(sender, query, *steps):
        question, chat = relay.model.ask(*steps), {"id": user, "type": "private"}
        message = {"message_id": 1, "date": 1, "chat": chat, "from": user_json(sender), "guest_query_id": query}
        relay.telegram.push(guest_message=message | {"caption": question.text, "document": relay.telegram.attach(b"x")})
        return question

    private = await relay.converse(user := relay.new_user(), Step(shell="echo private > note"), Step())
    ask(user, "while off")
    await relay.exchange(ADMIN, "/guest on", "is on")
    ask(STRANGER, "a stranger's")
    question = ask(user, "while on", Step(tool=("read", {"path": "note"})), Step())
    await eventually(lambda: relay.telegram.inline == {"while on": question.answer})
    assert "No such file" in question.tool_results[0] and private.tag not in json.dumps(question.requests)
    assert question.answer not in relay.telegram.text(user) and not list(relay.home.glob("workspaces/guest*/*"))
