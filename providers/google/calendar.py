"""Reading calendars."""

from datetime import UTC, date, datetime
from typing import Annotated

from pydantic import Field

from providers.context import Context
from providers.table import Params, Table

from .api import Api, Id, Json, Paged, compact, page_of
from .times import DAY, bound, zone_named

table, api = Table("calendar"), Api("calendar", "https://www.googleapis.com/calendar/v3")
When = Annotated[str, Field(description="A day, 2030-01-31, or a local time, 2030-01-31T14:00. An end day counts.")]
Zone = Annotated[str, Field(description="Such as Europe/Berlin. The calendar's own by default.")]
IN_A_LIST, LONGEST = 200, 8000


class InCalendar(Params):
    calendar_id: Id = "primary"
    time_zone: Zone = ""


class Listing(InCalendar, Paged):
    start: When = ""
    end: When = ""


class Search(Listing):
    query: str


class One(InCalendar):
    event_id: Id


class Busy(Params):
    start: When
    end: When
    calendar_ids: list[Id] = Field(["primary"], min_length=1, max_length=50, description="Or people's addresses.")
    time_zone: Zone = ""


@table.action()
async def list_events(context: Context, given: Listing) -> Json:
    """List the calendar's events and meetings in order, from now by default. A recurring one comes as instances."""
    return await _events(context, given, "")


@table.action()
async def search_events(context: Context, given: Search) -> Json:
    """Find calendar events by words in them, from now unless a start is given."""
    return await _events(context, given, given.query)


@table.action()
async def get_event(context: Context, given: One) -> Json:
    """Read one calendar event, or a whole series by its series_id."""
    zone = given.time_zone and zone_named(given.time_zone).key
    return shown(await api.get(context, "calendars", given.calendar_id, "events", given.event_id, timeZone=zone))


@table.action()
async def freebusy(context: Context, given: Busy) -> Json:
    """When calendars or people are busy, to find a free time."""
    zone = zone_named(given.time_zone or (await api.get(context, "calendars", "primary"))["timeZone"])
    body = {"timeMin": bound(given.start, zone), "timeMax": bound(given.end, zone, closing=True), "timeZone": zone.key}
    items = [{"id": each} for each in given.calendar_ids]
    found = (await api.send(context, "POST", "freeBusy", body=body | {"items": items}, reads=True)).json()
    busy = {  # one that cannot be seen comes with no busy times, and must not look free
        name: f"unknown ({each['errors'][0]['reason']})" if each.get("errors") else each.get("busy", [])
        for name, each in found["calendars"].items()
    }
    return {"time_zone": zone.key, "busy": busy}


@table.action()
async def list_calendars(context: Context, given: Paged) -> Json:
    """List the user's calendars."""
    found = await api.get(context, "users", "me", "calendarList", maxResults=given.limit, pageToken=given.page)
    calendars = [
        compact(calendar_id=each["id"], name=each.get("summary"), time_zone=each.get("timeZone"))
        | compact(access=each.get("accessRole"), primary=each.get("primary"))
        for each in found.get("items", ())
    ]
    return page_of(found, calendars=calendars)


def shown(event: Json, longest: int = LONGEST) -> Json:
    start, end, notes = event.get("start", {}), event.get("end", {}), event.get("description", "")
    return compact(
        event_id=event["id"],
        title=event.get("summary"),
        start=start.get("dateTime") or start.get("date"),
        end=end.get("dateTime") or (end.get("date") and str(date.fromisoformat(end["date"]) - DAY)),
        status=event.get("status") != "confirmed" and event.get("status"),
        series_id=event.get("recurringEventId"),
        recurrence=event.get("recurrence"),
        location=event.get("location"),
        organiser=not (organiser := event.get("organizer", {})).get("self") and organiser.get("email"),
        guests={each.get("email", ""): each.get("responseStatus", "") for each in event.get("attendees", ())},
        call=event.get("hangoutLink"),
        description=notes[:longest] + "…" * (len(notes) > longest),
    )


async def _events(context: Context, given: Listing, query: str) -> Json:
    """Without a zone or a range, it takes one request: Calendar answers in its own zone."""
    asked = {"timeMin": datetime.now(UTC).isoformat(timespec="seconds"), "pageToken": given.page}
    if given.start or given.end or given.time_zone:
        zone = zone_named(given.time_zone or (await api.get(context, "calendars", given.calendar_id))["timeZone"])
        asked |= compact(timeMin=given.start and bound(given.start, zone), timeZone=zone.key)
        asked |= compact(timeMax=given.end and bound(given.end, zone, closing=True))
    if "~" in given.page:  # a page's token holds only for the same query, and "now" has moved on
        asked["timeMin"], _, asked["pageToken"] = given.page.partition("~")
    options = {"q": query, "singleEvents": True, "orderBy": "startTime", "maxResults": given.limit}
    found = await api.get(context, "calendars", given.calendar_id, "events", **asked, **options)
    following = (token := found.get("nextPageToken")) and f"{asked['timeMin']}~{token}"
    events = [shown(each, IN_A_LIST) for each in found.get("items", ())]
    return compact(next_page=following, time_zone=given.time_zone or found.get("timeZone")) | {"events": events}
