"""Each action on messages, through the sidecar and Telethon: the request that Telegram gets, and the result."""

from datetime import UTC, datetime, timedelta

import pytest
from telethon import functions, types, utils
from telethon.tl.functions import messages as m

from .rig.account import ALICE, BOB, ME, NOW, TEAM, make, user
from .rig.account_cases import Case, run, staged

TO_ALICE, TO_TEAM, FROM_BOB = utils.get_input_peer(ALICE), utils.get_input_peer(TEAM), types.PeerUser(BOB.id)
LATER = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
GIF_BOT = user(1003, "GIFs", "gif", bot=True, bot_info_version=1)
NOTHING, AFFECTED = types.Updates([], [], [], NOW, 0), types.messages.AffectedMessages(0, 1)
CHAT, FIRST, IN_TEAM = {"chat": "@alice"}, {"chat": "@alice", "message_id": 1}, {"chat": "@team", "message_id": 1}
HELLO = types.Message(1, types.PeerUser(ALICE.id), NOW, "Hello")
FOUND = make(types.messages.Messages, messages=[HELLO], users=[ALICE])
PAGE = {"items": [{"id": 1, "text": "Hello", "chat_id": ALICE.id}], "has_more": False}
SENT = {"id": int, "out": True}


def words(text):
    return types.TextWithEntities(text, [])


def document(*attributes, mime="application/pdf"):
    return types.Document(2**60, 5, b"ref", NOW, mime, 5, 2, list(attributes))


def has(text="Hello", chat=ALICE, **more):
    return lambda telegram: telegram.add(chat, text, **more)


def unread(telegram):
    telegram.add(ALICE, "Seen"), telegram.add(ALICE, "New")
    telegram.unread[ALICE.id] = 1


def answers_with_dice(telegram):
    telegram.script[m.SendMediaRequest] = lambda it: telegram._sent(it, "", media=types.MessageMediaDice(4, "🎯"))


def answers_with_a_copy(telegram):
    def forward(request):
        copy = telegram.add(TEAM, "Hello", ME, fwd_from=types.MessageFwdHeader(NOW, from_id=HELLO.peer_id))
        return telegram.updates(types.UpdateMessageID(copy.id, request.random_id[0]), telegram.new(copy))

    telegram.add(ALICE, "Hello")
    telegram.script[m.ForwardMessagesRequest] = forward


def knows_gif(telegram):
    telegram.users.append(GIF_BOT)
    telegram.script[m.SendInlineBotResultRequest] = lambda request: telegram._sent(request, "")


def inline(text):
    result = types.BotInlineResult("r1", "gif", types.BotInlineMessageMediaAuto(text), title="Cat")
    return {m.GetInlineBotResultsRequest: types.messages.BotResults(2**60, [result], 0, [], next_offset="50")}


ANSWERS = [types.PollAnswer(words("Tea"), b"a"), types.PollAnswer(words("Coffee"), b"b")]
TALLY = types.PollResults(results=[types.PollAnswerVoters(b"b", voters=3, recent_voters=[])], total_voters=3)
POLL = has("", media=types.MessageMediaPoll(types.Poll(9, words("Drink?"), ANSWERS, 0), TALLY))
TODO = types.TodoList(words("Shop"), [types.TodoItem(4, words("Milk"))])
CHECKLIST = has("", media=types.MessageMediaToDo(TODO, [types.TodoCompletion(4, FROM_BOB, NOW)]))
PDF = has("", media=types.MessageMediaDocument(document=document(types.DocumentAttributeFilename("../a.pdf"))))
BYTES = {functions.upload.GetFileRequest: types.upload.File(types.storage.FilePdf(), 0, b"%PDF-")}
YES = types.KeyboardInlineButton("Yes", types.InlineButtonTypeCallback(b"y"))
BUTTONS = has(reply_markup=types.ReplyInlineMarkup([types.KeyboardInlineButtonRow([YES])]))
CATS = types.StickerSet(1, 2, "Cats", "cats", 1, 0)
STICKER = document(types.DocumentAttributeSticker("😺", types.InputStickerSetEmpty()), mime="image/webp")
IN_CATS = {m.GetStickerSetRequest: types.messages.StickerSet(CATS, [], [], [STICKER])}
BY_NAME, SETS = {"stickerset": {"short_name": "cats"}}, {"items": [{"set_name": "cats", "title": "Cats", "count": 1}]}
WAITING = {m.GetScheduledMessagesRequest: FOUND}
ICONS = dict.fromkeys(("static_icon", "appear_animation", "select_animation", "activate_animation"), STICKER)
THUMB = types.AvailableReaction("👍", "Thumbs up", effect_animation=STICKER, **ICONS)
POINT, AT = {"latitude": 48.5, "longitude": -2.25}, {"lat": 48.5, "long": -2.25}
DRAFT = types.UpdateDraftMessage(HELLO.peer_id, types.DraftMessage("Dear", NOW))


def asks(action, params, kind, answer, fields, result, before=None, also=None):
    """A case about one request. With no `answer`, the stand-in gives its own."""
    script = ({} if answer is None else {kind: answer}) | (also or {})
    return Case(action, params, script, {kind: fields}, result, before=before)


def posts(action, params, media, result=SENT, before=None, also=None, **fields):
    fields |= {"peer": TO_ALICE, "media": media}
    return asks(action, CHAT | params, m.SendMediaRequest, None, fields, result, before, also)


def with_attribute(kind, **fields):
    def among(attributes):
        return any(isinstance(it, kind) and fields.items() <= vars(it).items() for it in attributes)

    return {"attributes": among}


# fmt: off
CASES = [
    asks("get_messages", CHAT | {"offset_id": 9}, m.GetHistoryRequest, None,
         {"peer": TO_ALICE, "offset_id": 9, "limit": 21}, PAGE, has()),
    asks("get_messages", CHAT | {"search": "hel"}, m.SearchRequest, FOUND, {"peer": TO_ALICE, "q": "hel"}, PAGE),
    asks("get_message", FIRST, m.GetMessagesRequest, None, {"id": [{"id": 1}]},
         {"text": "Hello", "sender": "Alice", "buttons": ["Yes"]}, BUTTONS),
    asks("get_message", FIRST, m.GetMessagesRequest, None, {"id": [{"id": 1}]},
         {"media": {"title": "Shop", "tasks": [{"id": 4, "text": "Milk", "done": True}]}}, CHECKLIST),
    asks("get_message", FIRST, m.GetMessagesRequest, None, {"id": [{"id": 1}]}, {"media": POINT, "album": str(2**60)},
         has(media=types.MessageMediaGeo(types.GeoPoint(-2.25, 48.5, 1)), grouped_id=2**60)),
    asks("get_replies", IN_TEAM, m.GetRepliesRequest, FOUND, {"peer": TO_TEAM, "msg_id": 1}, PAGE),
    asks("get_message_link", IN_TEAM, functions.channels.ExportMessageLinkRequest,
         types.ExportedMessageLink("https://t.me/team/1", ""), {"channel": {"channel_id": TEAM.id}, "id": 1},
         {"link": "https://t.me/team/1"}),
    asks("catchup", {}, m.GetHistoryRequest, None, {"peer": TO_ALICE, "min_id": 1},
         {"items": [{"text": "New", "chat": "Alice"}], "has_more": False}, unread),
    asks("mark_read", CHAT | {"max_id": 7}, m.ReadHistoryRequest, AFFECTED, {"peer": TO_ALICE, "max_id": 7},
         {"read": True}),
    asks("open_chat", {"chat": "@team"}, functions.channels.ReadHistoryRequest, True, {"max_id": 1},
         {"items": [{"text": "Hello"}]}, has(chat=TEAM)),
    asks("search_messages", {"chat": "@team", "kind": "photo", "sender": "@alice", "since": NOW.isoformat()},
         m.SearchRequest, FOUND,
         {"peer": TO_TEAM, "filter": types.InputMessagesFilterPhotos, "from_id": TO_ALICE, "min_date": NOW}, PAGE),
    asks("search_global", {"query": "hel"}, m.SearchGlobalRequest, FOUND, {"q": "hel"}, PAGE),
    asks("search_posts", {"query": "#cats"}, functions.channels.SearchPostsRequest, FOUND,
         {"hashtag": "cats", "query": None, "allow_paid_stars": None}, PAGE),
    asks("send_message", CHAT | {"text": "**Hi** you", "reply_to": 1, "silent": True}, m.SendMessageRequest, None,
         {"peer": TO_ALICE, "message": "**Hi** you", "reply_to": {"reply_to_msg_id": 1}, "silent": True}, SENT, has()),
    asks("send_message", CHAT | {"text": "**Hi** [Bob](@bobby)", "parse_mode": "md", "schedule": LATER.isoformat()},
         m.SendMessageRequest, types.UpdateShortSentMessage(8, 0, 0, NOW, out=True),
         {"message": "Hi Bob", "entities": [types.MessageEntityBold(0, 2), {"user_id": {"user_id": BOB.id}}],
          "schedule_date": LATER}, {"id": 8, "text": "Hi Bob"}),
    asks("quote_reply", FIRST | {"quote": "noon", "text": "Yes"}, m.SendMessageRequest, None,
         {"message": "Yes", "reply_to": {"reply_to_msg_id": 1, "quote_text": "noon", "quote_offset": 6}}, SENT,
         has("😺 at noon")),
    asks("edit_message", FIRST | {"text": "<i>Hello</i>", "parse_mode": "html"}, m.EditMessageRequest,
         types.Updates([types.UpdateEditMessage(HELLO, 0, 0)], [], [], NOW, 0),
         {"id": 1, "message": "Hello", "entities": [types.MessageEntityItalic(0, 5)]}, {"text": "Hello"}, has("Helo")),
    asks("forward_messages", {"from_chat": "@alice", "to_chat": "@team", "message_ids": [1]}, m.ForwardMessagesRequest,
         None, {"from_peer": TO_ALICE, "to_peer": TO_TEAM, "id": [1]}, {"items": [{"forwarded_from": ALICE.id}]},
         answers_with_a_copy),
    asks("delete_messages", CHAT | {"message_ids": [1]}, m.DeleteMessagesRequest, AFFECTED,
         {"id": [1], "revoke": True}, {"deleted": 1}, has()),
    asks("pin_message", FIRST, m.UpdatePinnedMessageRequest, NOTHING, {"id": 1, "silent": True, "unpin": False},
         {"pinned": True}, has()),
    asks("unpin_message", FIRST, m.UpdatePinnedMessageRequest, NOTHING, {"id": 1, "unpin": True}, {"pinned": False},
         has()),
    asks("send_typing", CHAT, m.SetTypingRequest, True, {"action": types.SendMessageTypingAction}, {"typing": True}),
    asks("get_scheduled_messages", CHAT, m.GetScheduledHistoryRequest, FOUND, {"peer": TO_ALICE}, PAGE),
    asks("send_scheduled_now", CHAT | {"scheduled_ids": [1]}, m.SendScheduledMessagesRequest, NOTHING,
         {"peer": TO_ALICE, "id": [1]}, {"sent": [1]}, also=WAITING),
    asks("delete_scheduled_messages", CHAT | {"scheduled_ids": [1]}, m.DeleteScheduledMessagesRequest, NOTHING,
         {"peer": TO_ALICE, "id": [1]}, {"deleted": [1]}, also=WAITING),
    asks("get_drafts", {}, m.GetAllDraftsRequest,
         types.Updates([DRAFT, types.UpdateDraftMessage(types.PeerUser(777000), DRAFT.draft)], [], [], NOW, 0), {},
         {"items": [{"chat_id": ALICE.id, "text": "Dear"}]}),
    asks("set_draft", CHAT | {"text": "Dear"}, m.SaveDraftRequest, True,
         {"peer": TO_ALICE, "message": "Dear", "no_webpage": True}, {"saved": True}),
    asks("clear_draft", CHAT, m.SaveDraftRequest, True, {"peer": TO_ALICE, "message": ""}, {"cleared": True}),
    asks("set_reaction", FIRST | {"emoji": "👍", "big": True}, m.SendReactionRequest, NOTHING,
         {"msg_id": 1, "big": True, "reaction": [types.ReactionEmoji("👍")]}, {"reaction": "👍"}, has()),
    asks("remove_reaction", FIRST, m.SendReactionRequest, NOTHING, {"msg_id": 1, "reaction": None},
         {"reaction": None}, has()),
    asks("get_reactions", IN_TEAM, m.GetMessageReactionsListRequest,
         types.messages.MessageReactionsList(
             2, [types.MessagePeerReaction(FROM_BOB, NOW, types.ReactionEmoji("👍"))], [], [], "next"),
         {"peer": TO_TEAM, "id": 1, "limit": 20}, {"items": [{"sender_id": BOB.id, "emoji": "👍"}], "has_more": True}),
    asks("get_available_reactions", {}, m.GetAvailableReactionsRequest, types.messages.AvailableReactions(1, [THUMB]),
         {"hash": 0}, {"items": [{"emoji": "👍"}]}),
    posts("create_poll", {"question": "Drink?", "options": ["Tea", "Coffee"], "multiple_choice": True},
          {"poll": {"multiple_choice": True, "answers": [{"text": words("Tea")}, {"text": words("Coffee")}]}}),
    posts("create_poll", {"question": "2+2", "options": ["4", "5"], "quiz": True, "correct_option": 0, "solution": "!"},
          {"poll": {"quiz": True, "question": words("2+2")}, "correct_answers": [0], "solution": "!"}),
    asks("vote_poll", FIRST | {"options": [1]}, m.SendVoteRequest, NOTHING, {"msg_id": 1, "options": [b"b"]},
         {"voted": ["Coffee"]}, POLL),
    asks("get_poll_results", FIRST, m.GetMessagesRequest, None, {"id": [{"id": 1}]},
         {"question": "Drink?", "total_voters": 3, "options": [{"index": 0}, {"text": "Coffee", "voters": 3}]}, POLL),
    asks("get_poll_voters", FIRST, m.GetPollVotesRequest,
         types.messages.VotesList(1, [types.MessagePeerVote(FROM_BOB, b"b", NOW)], [], []), {"id": 1},
         {"items": [{"voter_id": BOB.id, "options": ["Coffee"]}], "has_more": False}, POLL),
    asks("close_poll", FIRST, m.EditMessageRequest, NOTHING, {"id": 1, "media": {"poll": {"id": 9, "closed": True}}},
         {"closed": True}, POLL),
    posts("create_checklist", {"title": "Shop", "tasks": ["Milk"], "others_can_complete": True},
          {"todo": {"list": [types.TodoItem(1, words("Milk"))], "others_can_complete": True}}),
    asks("add_checklist_tasks", FIRST | {"tasks": ["Eggs"]}, m.AppendTodoListRequest, NOTHING,
         {"msg_id": 1, "list": [types.TodoItem(5, words("Eggs"))]}, {"task_ids": [5]}, CHECKLIST),
    asks("tick_checklist_tasks", FIRST | {"task_ids": [4], "done": False}, m.ToggleTodoCompletedRequest, NOTHING,
         {"completed": [], "incompleted": [4]}, {"done": False}, CHECKLIST),
    DOWNLOAD := asks("download_media", FIRST, functions.upload.GetFileRequest, None, {"location": {"id": 2**60}},
                     {"name": ".._a.pdf", "size": 5, "mime": "application/pdf", "media_type": "MessageMediaDocument"},
                     PDF, BYTES),
    Case("send_file", CHAT | {"file": ("a.pdf", b"%PDF-"), "text": "**See**", "parse_mode": "md"}, {},
         {functions.upload.SaveFilePartRequest: {"bytes": b"%PDF-"},
          m.SendMediaRequest: {"message": "See", "entities": [types.MessageEntityBold(0, 3)],
                               "media": with_attribute(types.DocumentAttributeFilename, file_name="a.pdf")}}, SENT),
    posts("send_file", {"file": ("a.png", b"png")}, types.InputMediaUploadedPhoto),
    posts("send_file", {"file": ("a.png", b"png"), "force_document": True}, types.InputMediaUploadedDocument),
    posts("send_photo", {"file": ("a", b"png"), "text": "Look"}, types.InputMediaUploadedPhoto, message="Look"),
    posts("send_voice", {"file": ("a.ogg", b"ogg")}, with_attribute(types.DocumentAttributeAudio, voice=True)),
    posts("send_video", {"file": ("a.mp4", b"mp4")},
          with_attribute(types.DocumentAttributeVideo, supports_streaming=True)),
    posts("send_gif", {"file": ("a.gif", b"gif")}, with_attribute(types.DocumentAttributeAnimated)),
    asks("transcribe_audio", FIRST, m.TranscribeAudioRequest, types.messages.TranscribedAudio(1, "Hi", pending=True),
         {"peer": TO_ALICE, "msg_id": 1}, {"text": "Hi", "pending": True}, PDF),
    posts("send_location", POINT | {"schedule": LATER.isoformat()}, {"geo_point": AT}, schedule_date=LATER),
    posts("send_venue", POINT | {"title": "Inn", "address": "Quay 1"},
          {"geo_point": AT, "title": "Inn", "address": "Quay 1"}),
    posts("send_dice", {"emoji": "🎯"}, types.InputMediaDice("🎯"), {"media": {"value": 4}}, answers_with_dice),
    posts("send_sticker", {"set_name": "cats", "index": 0}, {"id": {"id": 2**60, "access_hash": 5}}, also=IN_CATS),
    asks("get_sticker_set", {"set_name": "cats"}, m.GetStickerSetRequest, None, BY_NAME,
         {"items": [{"index": 0, "emoji": "😺"}]}, also=IN_CATS),
    asks("get_my_stickers", {}, m.GetAllStickersRequest, types.messages.AllStickers(1, [CATS]), {"hash": 0}, SETS),
    asks("search_stickers", {"query": "cat"}, m.SearchStickerSetsRequest,
         types.messages.FoundStickerSets(1, [types.StickerSetCovered(CATS, STICKER)]), {"q": "cat"}, SETS),
    asks("add_sticker_set", {"set_name": "cats"}, m.InstallStickerSetRequest,
         types.messages.StickerSetInstallResultSuccess(), BY_NAME | {"archived": False}, {"installed": True}),
    asks("remove_sticker_set", {"set_name": "cats"}, m.UninstallStickerSetRequest, True, BY_NAME, {"installed": False}),
    asks("query_inline_bot", {"bot": "@gif", "query": "cat", "offset": "9"}, m.GetInlineBotResultsRequest, None,
         {"bot": {"user_id": GIF_BOT.id}, "query": "cat", "offset": "9"}, {"next_offset": "50"}, knows_gif, inline("")),
    asks("search_gifs", {"query": "cat"}, m.GetInlineBotResultsRequest, None,
         {"bot": {"user_id": GIF_BOT.id}, "query": "cat"}, {"results": [{"index": 0, "title": "Cat"}]}, knows_gif,
         inline("")),
    asks("send_inline_result", CHAT | {"bot": "@gif", "query": "cat"}, m.SendInlineBotResultRequest, None,
         {"peer": TO_ALICE, "query_id": 2**60, "id": "r1"}, SENT, knows_gif, inline("")),
    asks("press_button", FIRST | {"button": "Yes"}, m.GetBotCallbackAnswerRequest,
         types.messages.BotCallbackAnswer(0, message="Done"), {"msg_id": 1, "data": b"y"}, {"text": "Done"}, BUTTONS),
    asks("send_keyboard", CHAT | {"text": "Which?", "rows": [["A", "B"]]}, m.SendMessageRequest, None,
         {"reply_markup": {"rows": [{"buttons": [{"text": "A"}, {"text": "B"}]}]}}, SENT),
]
# fmt: on


@pytest.mark.parametrize("case", CASES, ids=str)
async def test_telegram_gets_the_request_and_no_receipt_unless_asked(account, case):
    await run(account, case)
    receipts = [each for each in account.telegram.seen if type(each).__name__.startswith("Read")]
    assert bool(receipts) == (case.action in ("mark_read", "open_chat"))


async def test_a_download_has_the_files_bytes(account):
    assert await staged(account, (await run(account, DOWNLOAD))["download"]) == b"%PDF-"
