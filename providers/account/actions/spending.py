"""Spending Stars and gifts. A card states Telegram's price, and no more than that is paid."""

import json
from typing import Any, Literal

from pydantic import Field
from telethon import functions, types

from providers.account.client import Account
from providers.account.params import BigId, Given, Int, MessageId, OneUser, Peer
from providers.account.results import DONE
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError

from .gifts import Slug, Unique, amount, get_unique_gift


class Priced(Given):
    stars: Int | None = Field(None, description="The most to pay. The approval sets it to the price")

    def agree(self, price: int) -> str:
        if self.stars is not None and price > self.stars:
            raise CodedError("forbidden", f"Telegram asks for {price} Stars, not {self.stars}. Nothing was paid.")
        self.stars = price
        return f"Price: {price} Stars."


async def _form(account: Account, invoice: Any) -> tuple[int, int]:
    """Its id, which fixes the price, and that price."""
    form = await account(functions.payments.GetPaymentFormRequest(invoice))
    if form.invoice.currency != "XTR":
        raise CodedError("forbidden", f"Telegram asks for {form.invoice.currency}, not Stars. Nothing was paid.")
    return form.form_id, sum(each.amount for each in form.invoice.prices)


async def _pay(account: Account, given: Priced, invoice: Any) -> Json:
    form, price = await _form(account, invoice)
    given.stars = given.stars or 0  # with no price agreed, nothing is
    given.agree(price)
    paid = await account(functions.payments.SendStarsFormRequest(form, invoice))
    if isinstance(paid, types.payments.PaymentVerificationNeeded):
        raise CodedError("forbidden", "Telegram wants this payment verified. Make it in a Telegram app.")
    return {"paid_stars": price}


class Present(Priced, OneUser):
    gift_id: BigId
    text: str = Field("", max_length=255)
    anonymous: bool = False

    async def invoice(self, account: Account) -> Any:
        note = types.TextWithEntities(self.text, []) if self.text else None
        return types.InputInvoiceStarGift(
            await account.peer(self.user), int(self.gift_id), self.anonymous, message=note
        )


class Resale(Priced, Unique):
    user: Peer = Field("me", description="Who gets it")

    async def invoice(self, account: Account) -> Any:
        return types.InputInvoiceStarGiftResale(self.slug, await account.peer(self.user))


async def _price(account: Account, given: "Present | Resale | Transfer") -> str:
    return given.agree((await _form(account, await given.invoice(account)))[1])


@action("grave", "gift send USER GIFT_ID", teleton="send_gift", settle=_price)
async def send_gift(account: Account, given: Present) -> Json:
    """Buy a gift with Stars and send it to someone."""
    return await _pay(account, given, await given.invoice(account))


@action("grave", "gift resale buy SLUG", teleton="buy_resale_gift", settle=_price)
async def buy_resale_gift(account: Account, given: Resale) -> Json:
    """Buy a collectible gift on the resale market, with Stars."""
    return await _pay(account, given, await given.invoice(account))


class Owned(Given):
    gift: MessageId | Slug = Field(description="Its msg_id in the list of gifts, or a collectible's slug")

    def saved(self) -> Any:
        by_number = isinstance(self.gift, int)
        return (types.InputSavedStarGiftUser if by_number else types.InputSavedStarGiftSlug)(self.gift)


async def _owned(account: Account, given: Owned) -> Any:
    if not (found := (await account(functions.payments.GetSavedStarGiftRequest([given.saved()]))).gifts):
        raise CodedError("not_found", f"The account has no gift {given.gift}.")
    return found[0]


def _name(gift: Any) -> str:
    return json.dumps(getattr(gift, "slug", None) or gift.title or str(gift.id), ensure_ascii=False)


async def _which(account: Account, given: Owned) -> str:
    saved = await _owned(account, given)
    return f"The gift is {_name(saved.gift)}." + f" It converts to {saved.convert_stars} Stars." * bool(
        saved.convert_stars
    )


class Transfer(Priced, Owned, OneUser):
    async def invoice(self, account: Account) -> Any:
        return types.InputInvoiceStarGiftTransfer(self.saved(), await account.peer(self.user))


async def _fee(account: Account, given: Transfer) -> str:
    saved = await _owned(account, given)
    return (
        f"It gives away {_name(saved.gift)}. {await _price(account, given) if saved.transfer_stars else given.agree(0)}"
    )


@action("grave", "gift transfer GIFT USER", teleton="transfer_collectible", tlgr="gift.transfer", settle=_fee)
async def transfer_collectible(account: Account, given: Transfer) -> Json:
    """Transfer a collectible gift to someone, paying Telegram's fee if there is one."""
    if (await _owned(account, given)).transfer_stars:
        return await _pay(account, given, await given.invoice(account))
    await account(functions.payments.TransferStarGiftRequest(given.saved(), await account.peer(given.user)))
    return {"paid_stars": 0}


class Listing(Owned):
    price: Int = Field(description="In Stars. 0 takes it off the market")


@action("grave", "gift resale set GIFT PRICE", teleton="set_collectible_price", tlgr="gift.resale.set", settle=_which)
async def set_collectible_price(account: Account, given: Listing) -> Json:
    """Put a collectible gift up for sale, or unlist it."""
    await account(functions.payments.UpdateStarGiftPriceRequest(given.saved(), types.StarsAmount(given.price, 0)))
    return DONE


@action("grave", "gift convert GIFT", tlgr="gift.convert", settle=_which)
async def convert_gift(account: Account, given: Owned) -> Json:
    """Destroy a received gift in exchange for Stars."""
    await account(functions.payments.ConvertStarGiftRequest(given.saved()))
    return DONE


class Offer(Unique, OneUser):
    price: int = Field(ge=1, lt=2**31, description="In Stars")
    hours: Literal[6, 12, 24, 36, 48, 72] = 24


async def _offered(account: Account, given: Offer) -> str:
    await get_unique_gift(account, given)
    return f"Price: {given.price} Stars, if it is accepted within {given.hours} hours."


@action("grave", "gift offer send USER SLUG PRICE", teleton="send_gift_offer", settle=_offered)
async def send_gift_offer(account: Account, given: Offer) -> Json:
    """Offer Stars to the owner of a collectible gift."""
    peer, price = await account.peer(given.user), types.StarsAmount(given.price, 0)
    await account(functions.payments.SendStarGiftOfferRequest(peer, given.slug, price, given.hours * 3600))
    return DONE


class Answer(Given):
    offer_msg_id: MessageId
    decline: bool = False


async def _terms(account: Account, given: Answer) -> str:
    message = await account.get_messages(None, ids=given.offer_msg_id)
    if not isinstance(offer := getattr(message, "action", None), types.MessageActionStarGiftPurchaseOffer):
        raise CodedError("not_found", f"Message {given.offer_msg_id} is no offer for a gift.")
    [(currency, price)], verb = amount(offer.price).items(), "declines to sell" if given.decline else "sells"
    return f"It {verb} {_name(offer.gift)} to {message.chat_id} for {price:.12g} {currency}."


@action(
    "grave",
    "gift offer approve OFFER_MSG_ID",
    teleton="resolve_gift_offer",
    tlgr="gift.offer.approve",
    settle=_terms,
)
async def resolve_gift_offer(account: Account, given: Answer) -> Json:
    """Accept or decline an offer for one of the account's collectible gifts."""
    await account(functions.payments.ResolveStarGiftOfferRequest(given.offer_msg_id, given.decline))
    return DONE
