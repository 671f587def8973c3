"""The profile, privacy, devices, stories, Stars and gifts."""

import re

import pytest
from telethon import functions, types
from telethon.tl.functions import account as settings
from telethon.tl.functions import messages, payments, photos, stories, users

from providers.account.actions import table_for

from .rig.account import (
    BOB,
    ME,
    NOW,
    make,
    numbers,
)
from .rig.account_cases import Case, check, failing, one, refusal, run

NOTHING = types.Updates([], [], [], NOW, 0)
BIG, THE_BOB = 2**62 + 1, {"user_id": 1002}
PHOTO = make(types.Photo, id=BIG, access_hash=3)
PHOTOS = types.photos.Photos([PHOTO], [])
RULES = types.account.PrivacyRules([types.PrivacyValueAllowContacts()], [], [])
DEVICES = types.account.Authorizations(
    180, [make(types.Authorization, current=True), make(types.Authorization, hash=-BIG, device_model="Laptop")]
)
STORY = make(types.StoryItem, id=7, caption="Sea", media=types.MessageMediaPhoto(photo=PHOTO))
OF_BOB, BOBS = {"chat": "@bobby", "story_id": 7}, types.PeerStories(types.PeerUser(1002), [STORY])
POSTED = types.Updates([types.UpdateStoryID(8, 1)], [], [], NOW, 0)
BEAR = make(types.StarGift, id=BIG, sticker=types.DocumentEmpty(0), stars=15, title="Bear")
PEPE = make(
    types.StarGiftUnique,
    id=5,
    gift_id=BIG,
    slug="Pepe-1",
    resell_amount=[types.StarsAmount(900, 0), types.StarsTonAmount(2 * 10**9)],
)
UNIQUE = types.payments.UniqueStarGift(PEPE, [], [])
SPENT = types.StarsTransaction("t1", types.StarsAmount(-15, 0), NOW, types.StarsTransactionPeerFragment())
STARS = types.payments.StarsStatus(types.StarsAmount(12, 500_000_000), [], [], history=[SPENT], next_offset="n")
FORM, PAY = payments.GetPaymentFormRequest, payments.SendStarsFormRequest
TO_BOB = {"user": "@bobby", "gift_id": str(BIG)}


def saved(**more):
    return types.payments.SavedStarGifts(1, [types.SavedStarGift(NOW, PEPE, msg_id=90, **more)], [], [])


def owning(**more):
    return {payments.GetSavedStarGiftRequest: saved(**more)}


def asking(price, currency="XTR"):
    form = types.payments.PaymentFormStarGift(77, types.Invoice(currency, [types.LabeledPrice("", price)]))
    return {FORM: form, PAY: types.payments.PaymentResult(NOTHING)}


def offer(telegram):
    terms = types.MessageActionStarGiftPurchaseOffer(PEPE, types.StarsAmount(1_234_567, 0), NOW)
    telegram.messages.append(types.MessageService(91, types.PeerUser(1002), NOW, action=terms))


def after(script, *case, **more):
    (made := one(*case, **more)).script |= script
    return made


CASES = [
    Case("throttle_status", {}, {}, {}, {"buckets": {"join": {"wait_seconds": 0}}}),
    Case("get_me", {}, {}, {users.GetUsersRequest: {"id": [types.InputUserSelf]}}, {"id": ME.id, "username": "owner"}),
    one(
        "update_profile",
        {"about": ""},
        settings.UpdateProfileRequest,
        {"about": "", "first_name": None},
        ME,
        {"id": ME.id},
    ),
    one(
        "check_username",
        {"username": "fresh"},
        settings.CheckUsernameRequest,
        {"username": "fresh"},
        True,
        {"available": True},
    ),
    one(
        "set_username",
        {"username": "owner"},
        settings.UpdateUsernameRequest,
        {"username": "owner"},
        ME,
        {"username": "owner"},
    ),
    one(
        "set_profile_photo",
        {"file": ("a.jpg", b"x")},
        photos.UploadProfilePhotoRequest,
        {"file": {"name": "a.jpg"}},
        types.photos.Photo(PHOTO, []),
        {"id": str(BIG)},
    ),
    one(
        "get_profile_photos",
        {"user": "@bobby"},
        photos.GetUserPhotosRequest,
        {"user_id": THE_BOB},
        PHOTOS,
        {"items": [{"id": str(BIG)}]},
    ),
    after(
        {photos.GetUserPhotosRequest: PHOTOS},
        "delete_profile_photo",
        {"photo_id": BIG},
        photos.DeletePhotosRequest,
        {"id": [{"id": BIG, "access_hash": 3}]},
        numbers(),
    ),
    one(
        "set_personal_channel",
        {"chat": "@news"},
        settings.UpdatePersonalChannelRequest,
        {"channel": {"channel_id": 2002}},
    ),
    one(
        "set_emoji_status",
        {"collectible_id": str(BIG)},
        settings.UpdateEmojiStatusRequest,
        {"emoji_status": {"collectible_id": BIG}},
    ),
    one("set_presence", {"online": False}, settings.UpdateStatusRequest, {"offline": True}),
    one(
        "get_privacy",
        {"key": "phone_number"},
        settings.GetPrivacyRequest,
        {"key": types.InputPrivacyKeyPhoneNumber},
        RULES,
        {"rules": [{"_": "PrivacyValueAllowContacts"}]},
    ),
    after(
        {settings.GetPrivacyRequest: RULES},
        "set_privacy",
        {"key": "about", "audience": "nobody", "allow": ["@bobby"]},
        settings.SetPrivacyRequest,
        {"rules": [{"users": [THE_BOB]}, types.InputPrivacyValueDisallowAll]},
        RULES,
        {"rules": [dict]},
    ),
    one(
        "get_sessions",
        {},
        settings.GetAuthorizationsRequest,
        {},
        DEVICES,
        {"items": [{"current": True}, {"id": str(-BIG)}]},
    ),
    after(
        {settings.GetAuthorizationsRequest: DEVICES},
        "end_session",
        {"session_id": str(-BIG)},
        settings.ResetAuthorizationRequest,
        {"hash": -BIG},
    ),
    one(
        "get_story_feed",
        {},
        stories.GetAllStoriesRequest,
        {"state": None},
        types.stories.AllStories(1, "s", [BOBS], [], [BOB], types.StoriesStealthMode()),
        {"items": [{"name": "Bob", "stories": [{"id": 7}]}]},
    ),
    one(
        "get_stories",
        {"chat": "@bobby"},
        stories.GetPeerStoriesRequest,
        {"peer": THE_BOB},
        types.stories.PeerStories(BOBS, [], []),
        {"items": [{"caption": "Sea", "media": "photo"}]},
    ),
    one(
        "get_stories",
        {"kind": "archive", "limit": 1},
        stories.GetStoriesArchiveRequest,
        {"limit": 1},
        types.stories.Stories(2, [STORY], [], []),
        {"has_more": True},
    ),
    one(
        "get_story",
        OF_BOB,
        stories.GetStoriesByIDRequest,
        {"id": [7]},
        types.stories.Stories(1, [STORY], [], []),
        {"caption": "Sea"},
    ),
    one(
        "get_story_viewers",
        {"story_id": 7},
        stories.GetStoryViewsListRequest,
        {"id": 7, "offset": ""},
        make(types.stories.StoryViewsList, views=[types.StoryView(1002, NOW)], users=[BOB]),
        {"items": [{"name": "Bob"}], "has_more": False},
    ),
    one(
        "send_story",
        {"file": ("a.jpg", b"x")},
        stories.SendStoryRequest,
        {
            "media": types.InputMediaUploadedPhoto,
            "period": 86400,
            "privacy_rules": [types.InputPrivacyValueAllowContacts],
        },
        POSTED,
        {"id": 8},
    ),
    one(
        "send_story",
        {"file": ("a.mp4", b"x"), "caption": "Hi"},
        stories.SendStoryRequest,
        {"media": {"mime_type": "video/mp4"}, "caption": "Hi"},
        POSTED,
        {"id": 8},
    ),
    one("mark_stories_read", OF_BOB, stories.ReadStoriesRequest, {"peer": THE_BOB, "max_id": 7}, numbers(7)),
    one(
        "react_to_story",
        OF_BOB | {"emoji": "👍"},
        stories.SendReactionRequest,
        {"story_id": 7, "reaction": {"emoticon": "👍"}},
        NOTHING,
    ),
    one(
        "reply_to_story",
        OF_BOB | {"text": "Nice"},
        messages.SendMessageRequest,
        {"message": "Nice", "reply_to": {"story_id": 7}},
        NOTHING,
    ),
    one("pin_story", {"story_id": 7}, stories.TogglePinnedRequest, {"id": [7], "pinned": True}, numbers(7)),
    one("delete_story", {"story_id": 7}, stories.DeleteStoriesRequest, {"id": [7]}, numbers(7), {"deleted": [7]}),
    one("get_stars_balance", {}, payments.GetStarsStatusRequest, {"peer": types.InputPeerSelf}, STARS, {"stars": 12.5}),
    one(
        "get_stars_transactions",
        {"outbound": True},
        payments.GetStarsTransactionsRequest,
        {"outbound": True, "inbound": False},
        STARS,
        {"items": [{"id": "t1", "stars": -15}], "has_more": True},
    ),
    one(
        "get_available_gifts",
        {"search": "bea"},
        payments.GetStarGiftsRequest,
        {"hash": 0},
        types.payments.StarGifts(0, [BEAR], [], []),
        {"items": [{"id": str(BIG), "stars": 15}]},
    ),
    one(
        "get_gifts",
        {"user": "@bobby"},
        payments.GetSavedStarGiftsRequest,
        {"peer": THE_BOB},
        saved(),
        {"items": [{"slug": "Pepe-1", "msg_id": 90}]},
    ),
    one(
        "get_resale_gifts",
        {"gift_id": str(BIG)},
        payments.GetResaleStarGiftsRequest,
        {"gift_id": BIG, "sort_by_price": True},
        types.payments.ResaleStarGifts(1, [PEPE], [], []),
        {"items": [{"prices": [{"stars": 900}, {"ton": 2}]}]},
    ),
    one(
        "get_unique_gift",
        {"slug": "Pepe-1"},
        payments.GetUniqueStarGiftRequest,
        {"slug": "Pepe-1"},
        UNIQUE,
        {"gift_id": str(BIG)},
    ),
    one(
        "get_unique_gift_value",
        {"slug": "Pepe-1"},
        payments.GetUniqueStarGiftValueInfoRequest,
        {"slug": "Pepe-1"},
        make(types.payments.UniqueStarGiftValueInfo, value=300),
        {"value": 300},
    ),
    one(
        "get_collectible_info",
        {"type": "username", "value": "@rare"},
        functions.fragment.GetCollectibleInfoRequest,
        {"collectible": {"username": "rare"}},
        make(types.fragment.CollectibleInfo, amount=9),
        {"amount": 9},
    ),
    Case(
        "send_gift",
        TO_BOB | {"text": "Hi"},
        asking(15),
        {PAY: {"form_id": 77, "invoice": {"peer": THE_BOB, "gift_id": BIG, "message": {"text": "Hi"}}}},
        {"paid_stars": 15},
    ),
    Case(
        "buy_resale_gift",
        {"slug": "Pepe-1"},
        asking(900),
        {PAY: {"invoice": {"slug": "Pepe-1", "ton": False}}},
        {"paid_stars": 900},
    ),
    Case(
        "transfer_collectible",
        {"gift": 90, "user": "@bobby"},
        asking(25) | owning(transfer_stars=25),
        {PAY: {"invoice": {"stargift": {"msg_id": 90}, "to_id": THE_BOB}}},
        {"paid_stars": 25},
    ),
    after(
        owning(),
        "transfer_collectible",
        {"gift": "Pepe-1", "user": "@bobby"},
        payments.TransferStarGiftRequest,
        {"stargift": {"slug": "Pepe-1"}, "to_id": THE_BOB},
        NOTHING,
        {"paid_stars": 0},
    ),
    after(
        owning(),
        "set_collectible_price",
        {"gift": 90, "price": 500},
        payments.UpdateStarGiftPriceRequest,
        {"resell_amount": {"amount": 500}},
        NOTHING,
    ),
    after(
        owning(convert_stars=10),
        "convert_gift",
        {"gift": 90},
        payments.ConvertStarGiftRequest,
        {"stargift": {"msg_id": 90}},
    ),
    after(
        {payments.GetUniqueStarGiftRequest: UNIQUE},
        "send_gift_offer",
        {"user": "@bobby", "slug": "Pepe-1", "price": 40},
        payments.SendStarGiftOfferRequest,
        {"price": {"amount": 40}, "duration": 86400, "allow_paid_stars": None},
        NOTHING,
    ),
    one(
        "resolve_gift_offer",
        {"offer_msg_id": 91},
        payments.ResolveStarGiftOfferRequest,
        {"offer_msg_id": 91, "decline": False},
        NOTHING,
        before=offer,
    ),
    Case(
        "account_health",
        {},
        {},
        {users.GetUsersRequest: {"id": [types.InputUserSelf]}},
        {"connected": True, "restricted": False},
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
async def test_an_action_sends_its_request_and_words_the_answer(account, case):
    await run(account, case)


async def test_a_card_states_telegrams_price_and_pins_it(account):
    account.telegram.script |= asking(15)
    card = await account.card("send_gift", **TO_BOB, stars=100)
    assert card.text.endswith("Price: 15 Stars.")
    assert card.params["stars"] == 15


async def test_an_offers_card_states_the_gift_the_buyer_and_the_price(account):
    offer(account.telegram)
    assert (await account.card("resolve_gift_offer", offer_msg_id=91)).text.endswith(
        '"Pepe-1" to 1002 for 1234567 stars.'
    )


@pytest.mark.parametrize(
    ("price", "currency", "cause"), [(16, "XTR", "16 Stars, not 15"), (15, "TON", "TON, not Stars")]
)
async def test_nothing_is_paid_if_the_form_changes_after_the_card(account, price, currency, cause):
    def form(_):
        return asking(15)[FORM] if len(account.telegram.got(FORM)) == 1 else asking(price, currency)[FORM]

    account.telegram.script |= asking(15) | {FORM: form}
    assert cause in await refusal(account, "send_gift", **TO_BOB)
    assert len(account.telegram.got(FORM)) == 2
    assert not account.telegram.got(PAY)


async def test_a_message_that_would_cost_stars_is_not_paid_for(account):
    account.telegram.script[messages.SendMessageRequest] = failing(403, "ALLOW_PAYMENT_REQUIRED_50")
    assert "ALLOW_PAYMENT_REQUIRED" in await refusal(account, "send_message", chat="@bobby", text="Hi")
    check(
        account.telegram.got(messages.SendMessageRequest), [{"allow_paid_stars": None, "allow_paid_floodskip": False}]
    )


def test_only_a_grave_action_takes_a_sum_to_pay():
    actions = table_for(None).actions.values()
    assert {each.effect for each in actions if re.search("paid|stars", " ".join(each.params.model_fields))} == {"grave"}


async def test_reading_stories_sends_no_view(account):
    account.telegram.script[stories.GetPeerStoriesRequest] = types.stories.PeerStories(BOBS, [], [])
    await account.call("get_stories", chat="@bobby")
    assert not account.telegram.got(stories.ReadStoriesRequest | stories.IncrementStoryViewsRequest)


async def test_a_flood_wait_shows_in_the_throttles_status_and_the_health(account):
    account.telegram.script[functions.help.GetSupportNameRequest] = failing(420, "FLOOD_WAIT_9000")
    assert (await refusal(account, "invoke", method="help.getSupportName")).startswith("flood_wait")
    status = await account.call("throttle_status")
    assert list(status["flood_waits"]) == ["GetSupportNameRequest"]
    assert list(status["buckets"]) == ["write", "join"]
    assert (await account.call("account_health"))["risk"] == "high"
