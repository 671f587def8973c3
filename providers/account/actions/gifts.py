"""Looking at Stars and gifts."""

from typing import Annotated, Any, Literal

from pydantic import Field
from telethon import functions, types

from providers.account import views
from providers.account.client import Account
from providers.account.params import BigId, Given, Paged, Peer
from providers.account.results import continued, fields
from providers.account.table import action
from providers.account.views import Json

Slug = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,99}$", description="As in t.me/nft/PlushPepe-1")]


def amount(it: Any) -> Json:
    return {"ton": it.amount / 1e9} if isinstance(it, types.StarsTonAmount) else {"stars": it.amount + it.nanos / 1e9}


def gift(it: Any) -> Json:
    shown = "title slug num stars convert_stars upgrade_stars sold_out availability_remains availability_total"
    more = views.present(
        gift_id=str(getattr(it, "gift_id", "")),
        owner=views.peer_id(getattr(it, "owner_id", None)),
        prices=list(map(amount, getattr(it, "resell_amount", None) or ())),
        traits=[each.name for each in getattr(it, "attributes", ()) if hasattr(each, "name")],
    )
    return {"id": str(it.id)} | fields(it, f"{shown} resell_min_stars offer_min_stars") | more


@action("read", "stars balance get", teleton="get_stars_balance", tlgr="stars.balance.get")
async def get_stars_balance(account: Account, given: Given) -> Json:
    """Show the account's balance of Telegram Stars."""
    return amount((await account(functions.payments.GetStarsStatusRequest(types.InputPeerSelf()))).balance)


class Transactions(Paged):
    inbound: bool = False
    outbound: bool = False


@action("read", "stars transaction list", teleton="get_stars_transactions", tlgr="stars.transaction.list")
async def get_stars_transactions(account: Account, given: Transactions) -> Json:
    """List the history of Stars received and spent."""
    where = types.InputPeerSelf(), *views.position(given, ""), given.limit
    found = await account(functions.payments.GetStarsTransactionsRequest(*where, given.inbound, given.outbound))
    shown = "id date peer title description refund pending failed gift"
    return continued([fields(each, shown) | amount(each.amount) for each in found.history or ()], found.next_offset)


class Catalogue(Paged):
    search: str = Field("", max_length=64)
    sold_out: bool = Field(True, description="Also those that are only resold")


@action("read", "gift catalog", teleton="get_available_gifts", tlgr="gift.catalog")
async def get_available_gifts(account: Account, given: Catalogue) -> Json:
    """List the gifts that can be bought, with their prices in Stars."""
    found = (await account(functions.payments.GetStarGiftsRequest(0))).gifts
    matches = (each for each in found if given.search.casefold() in (each.title or "").casefold())
    return views.sliced(given, [gift(each) for each in matches if given.sold_out or not each.sold_out])


class Received(Paged):
    user: Peer = "me"
    sort_by_value: bool = False


@action("read", "gift list", teleton="get_my_gifts", tlgr="gift.list")
async def get_gifts(account: Account, given: Received) -> Json:
    """List the gifts and collectibles that the account, or a user, has received."""
    where = await account.peer(given.user), *views.position(given, ""), given.limit
    found = await account(functions.payments.GetSavedStarGiftsRequest(*where, sort_by_value=given.sort_by_value))
    shown = "msg_id date from_id unsaved convert_stars transfer_stars can_upgrade"
    notes = [views.present(text=each.message and each.message.text) for each in found.gifts]
    items = [gift(each.gift) | fields(each, shown) | note for each, note in zip(found.gifts, notes, strict=True)]
    return continued(items, found.next_offset)


class Market(Paged):
    gift_id: BigId
    sort_by_price: bool = True


@action("read", "gift resale list GIFT_ID", teleton="get_resale_gifts", tlgr="gift.resale.list")
async def get_resale_gifts(account: Account, given: Market) -> Json:
    """List the collectibles of one gift that are for sale on the resale market."""
    where = int(given.gift_id), *views.position(given, ""), given.limit
    found = await account(functions.payments.GetResaleStarGiftsRequest(*where, given.sort_by_price))
    return continued(list(map(gift, found.gifts)), found.next_offset)


class Unique(Given):
    slug: Slug


@action("read", "gift unique get SLUG", teleton="get_unique_gift", tlgr="gift.unique.get")
async def get_unique_gift(account: Account, given: Unique) -> Json:
    """Show a collectible NFT gift: its owner, traits and price."""
    return gift((await account(functions.payments.GetUniqueStarGiftRequest(given.slug))).gift)


@action("read", "gift unique value SLUG", teleton="get_unique_gift_value")
async def get_unique_gift_value(account: Account, given: Unique) -> Json:
    """Show a collectible gift's estimated value, floor price and last sale, in the currency's smallest unit."""
    found = await account(functions.payments.GetUniqueStarGiftValueInfoRequest(given.slug))
    return fields(found, " ".join(vars(found)))


class Collectible(Given):
    type: Literal["username", "phone"]
    value: str = Field(min_length=1, max_length=40)


@action("read", "gift collectible TYPE VALUE", teleton="get_collectible_info")
async def get_collectible_info(account: Account, given: Collectible) -> Json:
    """Show when, and for how much, a username or phone number was bought on Fragment."""
    kind = types.InputCollectibleUsername if given.type == "username" else types.InputCollectiblePhone
    found = await account(functions.fragment.GetCollectibleInfoRequest(kind(given.value.lstrip("@+"))))
    return fields(found, " ".join(vars(found)))
