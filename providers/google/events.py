"""Making, changing and cancelling events. A card and its write get their body from one function."""

from datetime import datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from providers.context import Context
from providers.table import Card, Table
from sidecar.errors import RefusedError

from . import times
from .api import CHANGED, Address, Json, Line, Pin, beforehand, in_lines
from .calendar import InCalendar, One, When, api, shown

table = Table("calendar")
Rule = Annotated[str, Field(pattern=r"^(RRULE|EXDATE|RDATE)[:;][!-~]+$", description="RRULE:FREQ=WEEKLY;COUNT=5")]
Notify = Annotated[bool, Field(description="Whether Google mails the guests.")]


class Details(InCalendar):
    title: Line | None = None
    start: When = ""
    end: When = ""
    location: Line | None = None
    description: str | None = None
    guests: list[Address] | None = Field(None, description="All of them.")
    recurrence: list[Rule] | None = None
    notify: Notify = True


class New(Details):
    title: Line
    start: When


class Existing(One):
    whole_series: bool = Field(False, description="Of a recurring event: the series, and not this one instance.")
    notify: Notify = True
    pin: Pin = ""


class Change(Details, Existing):
    pass


async def new_card(context: Context, given: New) -> Card:
    name, zone = await _calendar(context, given)
    event = _body(given, {}, zone)
    text = f"{_in_words(event, zone)}\n\n{_footing(name, _guests(event), given.notify)}"
    settled = given.model_copy(update={"time_zone": zone.key})
    return Card(f"Add {given.title}", text, _place(given, _guests(event), given.notify), settled)


async def change_card(context: Context, given: Change) -> Card:
    (name, zone), event = await _calendar(context, given), await _event(context, given)
    if not (body := _body(given, event, zone)):
        raise RefusedError("Give at least one thing to change.")
    own = event.get("recurrence") and event["start"].get("timeZone")
    if "start" in body and own and own != zone.key and not given.time_zone:
        raise RefusedError(
            f"That series follows the clocks of {own}, and not {zone}. Give the time_zone that it is to keep."
        )
    guests = _guests(event, body)
    text = f"NOW\n{_in_words(event, zone)}\n\nAFTER\n{_in_words(event | body, zone)}"
    # A new rule or start can wipe out most of a series, so that always asks.
    place = _place(given, guests, given.notify) * ("recurrence" not in event | body)
    text += f"\n\n{_footing(name, guests, given.notify)}"
    return Card(f"Change {_which(event)}", text, place, _pinned(given, event, zone))


async def cancelling_card(context: Context, given: Existing) -> Card:
    (name, zone), event = await _calendar(context, given), await _event(context, given)
    text = f"{_in_words(event, zone)}\n\n{_footing(name, _guests(event), given.notify)}"
    return Card(f"Cancel {_which(event)}", text, params=_pinned(given, event, zone))


@table.action("action", new_card)
async def create_event(context: Context, given: New) -> Json:
    """Book a meeting or add an event to the calendar. With days alone it is all-day. With no end it takes an hour."""
    body, path = _body(given, {}, times.zone_named(given.time_zone)), ("calendars", given.calendar_id, "events")
    return shown((await api.send(context, "POST", *path, body=body, sendUpdates=_updates(given.notify))).json())


@table.action("action", change_card)
async def update_event(context: Context, given: Change) -> Json:
    """Change or move a calendar event. What is left out stays, as does its length.
    For a whole series, start is that of its very first instance."""
    if (event := await beforehand(_event(context, given)))["etag"] != given.pin:
        raise RefusedError(CHANGED)
    body = _body(given, event, times.zone_named(given.time_zone))
    for end in body.keys() & {"start", "end"}:  # a patch merges, and an event cannot keep both a day and a time
        body[end] = {"date": None, "dateTime": None, "timeZone": None} | body[end]
    answer = await api.send(
        context, "PATCH", *_path(given), body=body, etag=given.pin, sendUpdates=_updates(given.notify)
    )
    return shown(answer.json())


@table.action("grave", cancelling_card)
async def cancel_event(context: Context, given: Existing) -> None:
    """Cancel and delete a calendar event, one instance of a recurring one, or its whole series."""
    if not given.pin:
        raise RefusedError(CHANGED)
    await api.send(context, "DELETE", *_path(given), etag=given.pin, sendUpdates=_updates(given.notify))


async def _calendar(context: Context, given: InCalendar) -> tuple[str, ZoneInfo]:
    found = await api.get(context, "calendars", given.calendar_id)
    # Its owner chooses its name, and may be a stranger who calls it Home.
    name = (
        found.get("summary", "")
        if given.calendar_id == "primary"
        else f"{given.calendar_id} ({found.get('summary', '')})"
    )
    return name or "primary", times.zone_named(given.time_zone or found["timeZone"])


async def _event(context: Context, given: Existing) -> Json:
    event = await api.get(context, *_path(given))
    if given.whole_series and (series := event.get("recurringEventId")):
        event = await api.get(context, "calendars", given.calendar_id, "events", series)
    if event.get("status") == "cancelled":
        raise RefusedError("That event has been cancelled.")
    if event.get("recurrence") and not given.whole_series:
        raise RefusedError("That is a whole series. Set whole_series, or take one instance's id from list_events.")
    return event


def _body(given: Details, event: Json, zone: ZoneInfo) -> Json:
    """What differs from `event`."""
    known = {each.get("email", "").lower(): each for each in event.get("attendees", ())}  # with their answers
    guests = given.guests and [known.get(each.lower(), {"email": each}) for each in given.guests]
    named = {"summary": given.title, "location": given.location, "description": given.description}
    body = {
        name: value
        for name, value in (named | {"attendees": guests, "recurrence": given.recurrence}).items()
        if value is not None
    }
    if given.start or given.end or not event:
        before = times.ends(event, zone) if event else None
        start = before[0] if before and not given.start else times.parsed(given.start, zone)
        usual = timedelta(hours=isinstance(start, datetime))
        length = times.length(*before) if before and type(before[0]) is type(start) else usual
        return body | times.span(
            start, times.parsed(given.end, zone) if given.end else times.later(start, length), zone
        )
    return body


def _in_words(event: Json, zone: ZoneInfo) -> str:
    if event.get("recurrence"):  # a series follows the clocks of its own zone
        zone = times.zone_named(event["start"].get("timeZone") or zone.key)
    return in_lines(
        {
            "What": event.get("summary") or "(no title)",
            "When": times.when_in_words(event, zone),
            "Repeats": "\n".join(map(times.repeats_in_words, event.get("recurrence", ()))),
            "Where": event.get("location", ""),
            "Guests": ", ".join(_guests(event)),
            "Call": event.get("hangoutLink", ""),
            "Attached": ", ".join(each.get("title") or each["fileUrl"] for each in event.get("attachments", ())),
            "Notes": event.get("description", ""),
        }
    )


def _guests(*events: Json) -> list[str]:
    people = [each for event in events for each in (*event.get("attendees", ()), event.get("organizer", {}))]
    return sorted({each["email"].lower() for each in people if each.get("email") and not each.get("self")})


def _footing(calendar: str, guests: list[str], notify: bool) -> str:
    mailed = (
        f"Google mails {', '.join(guests)}" if notify else "No mail goes out, but guests may see it in their calendars"
    )
    return in_lines({"Calendar": calendar, "Invitations": mailed if guests else "None, as it has no guests"})


def _place(given: InCalendar, guests: list[str], notify: bool) -> str:
    whom = f"{'mailing' if notify else 'not mailing'} {', '.join(guests)}" if guests else "with no guests"
    return f"in the calendar {given.calendar_id}, {whom}"


def _which(event: Json) -> str:
    part = "the whole series " if event.get("recurrence") else "one instance of " * ("recurringEventId" in event)
    return f"{part}{event.get('summary') or 'an event'}"


def _pinned(given: Existing, event: Json, zone: ZoneInfo) -> Existing:
    return given.model_copy(update={"event_id": event["id"], "pin": event["etag"], "time_zone": zone.key})


def _path(given: One) -> tuple[str, ...]:
    return "calendars", given.calendar_id, "events", given.event_id


def _updates(notify: bool) -> str:
    return "all" if notify else "none"
