"""Reading contacts."""

from pydantic import Field

from providers.context import Context
from providers.table import Params, Table

from .api import Api, Id, Json, Paged, compact, page_of

table, api = Table("contacts"), Api("contacts", "https://people.googleapis.com/v1")
BRIEF = {"names": "displayName", "emailAddresses": "value", "phoneNumbers": "value", "organizations": "name"}
WHOLE = BRIEF | {"addresses": "formattedValue", "birthdays": "date", "biographies": "value", "urls": "value"}


class Search(Params):
    query: str = Field(min_length=1, description="The start of a name, an address, a number or a company.")
    limit: int = Field(10, ge=1, le=30)


class Contact(Params):
    contact_id: Id


@table.action()
async def search(context: Context, given: Search) -> Json:
    """Find a person's email address or phone number in Google Contacts."""
    mask = ",".join(BRIEF)
    await api.get(context, "people:searchContacts", readMask=mask)  # Google asks for this, to refresh its cache
    found = await api.get(context, "people:searchContacts", query=given.query, readMask=mask, pageSize=given.limit)
    return {"contacts": [_shown(each["person"]) for each in found.get("results", ())]}


@table.action()
async def list_(context: Context, given: Paged) -> Json:
    """List the user's Google contacts, by first name."""
    paging = {"pageSize": given.limit, "pageToken": given.page, "sortOrder": "FIRST_NAME_ASCENDING"}
    found = await api.get(context, "people", "me", "connections", personFields=",".join(BRIEF), **paging)
    return page_of(found, contacts=[_shown(each) for each in found.get("connections", ())])


@table.action()
async def get(context: Context, given: Contact) -> Json:
    """Read one contact, with postal address, birthday and notes."""
    return _shown(await api.get(context, "people", given.contact_id, personFields=",".join(WHOLE)))


def _shown(person: Json) -> Json:
    fields = {name: [each[key] for each in person.get(name, ()) if key in each] for name, key in WHOLE.items()}
    return compact(contact_id=person["resourceName"].removeprefix("people/"), **fields)
