"""People: contacts, profiles and the block list."""

from collections.abc import AsyncIterator

from pydantic import Field
from telethon import functions, types

from providers.account import views
from providers.account.client import Account
from providers.account.params import Given, OneUser, Paged
from providers.account.results import DONE, continued, fields, gathered, in_sight, named
from providers.account.table import action
from providers.account.views import Json


@action("read", "contact list", tlgr="contact.list")
async def get_contacts(account: Account, given: Paged) -> Json:
    """List the account's contacts."""
    return views.sliced(given, in_sight(account, (await account(functions.contacts.GetContactsRequest(0))).users))


class Query(Paged):
    query: str = Field(min_length=1, max_length=128)


@action("read", "contact search QUERY", tlgr="contact.search")
async def search_contacts(account: Account, given: Query) -> Json:
    """Search for people, groups and channels by name, among contacts and in public."""
    found = await account(functions.contacts.SearchRequest(given.query, 200))
    return views.sliced(given, named(account, found, found.my_results + found.results))


class Name(Given):
    first_name: str = Field(min_length=1, max_length=64)
    last_name: str = Field("", max_length=64)


class Contact(Name, OneUser):
    pass


@action("action", "contact add USER FIRST_NAME", tlgr="contact.add contact.rename")
async def add_contact(account: Account, given: Contact) -> Json:
    """Add a user to the contacts, or rename a contact."""
    user = await account.peer(given.user)
    await account(functions.contacts.AddContactRequest(user, given.first_name, given.last_name, ""))
    return DONE


class PhoneContact(Name):
    phone: str = Field(pattern=r"^\+?[0-9]{5,15}$")


@action("action", "contact import PHONE FIRST_NAME", tlgr="contact.import", pace="join")
async def import_contact(account: Account, given: PhoneContact) -> Json:
    """Add a contact by phone number."""
    contact = types.InputPhoneContact(0, given.phone, given.first_name, given.last_name)
    return {"imported": in_sight(account, (await account(functions.contacts.ImportContactsRequest([contact]))).users)}


@action("grave", "contact remove USER", tlgr="contact.remove")
async def delete_contact(account: Account, given: OneUser) -> Json:
    """Delete a contact."""
    await account(functions.contacts.DeleteContactsRequest([await account.peer(given.user)]))
    return DONE


@action("read", "user get USER", teleton="get_user_info check_username", tlgr="user.get")
async def get_user_info(account: Account, given: OneUser) -> Json:
    """Show a user's profile, by username or id: bio, birthday, last seen."""
    found = await account(functions.users.GetFullUserRequest(await account.peer(given.user)))
    user = next(each for each in found.users if each.id == found.full_user.id)
    details = "about birthday blocked common_chats_count stargifts_count send_paid_messages_stars"
    return views.entity(user) | fields(user, "status") | fields(found.full_user, details)


class Shared(OneUser, Paged):
    pass


@action("read", "user chat list USER", teleton="get_common_chats", tlgr="user.chat.list")
async def get_common_chats(account: Account, given: Shared) -> Json:
    """List the groups that the account has in common with a user."""

    async def found() -> AsyncIterator[Json]:
        request = functions.messages.GetCommonChatsRequest(await account.peer(given.user), 0, 100)
        while True:
            for each in in_sight(account, chats := (await account(request)).chats):
                yield each
            if len(chats) < request.limit:
                return
            request.max_id = chats[-1].id

    return await gathered(given, found())


@action("read", "contact blocked list", teleton="get_blocked", tlgr="contact.blocked.list")
async def get_blocked(account: Account, given: Paged) -> Json:
    """List the blocked users."""
    [start] = views.position(given, 0)
    found = await account(functions.contacts.GetBlockedRequest(start, given.limit))
    more = found.blocked and (end := start + len(found.blocked)) < getattr(found, "count", 0)
    return continued(named(account, found, (each.peer_id for each in found.blocked)), end if more else None)


@action("grave", "user block USER", teleton="block_user", tlgr="user.block")
async def block_user(account: Account, given: OneUser) -> Json:
    """Block a user."""
    await account(functions.contacts.BlockRequest(await account.peer(given.user)))
    return DONE


@action("grave", "user unblock USER", tlgr="user.unblock")
async def unblock_user(account: Account, given: OneUser) -> Json:
    """Unblock a user."""
    await account(functions.contacts.UnblockRequest(await account.peer(given.user)))
    return DONE
