from providers.host import run

from . import calendar, contacts, drafts, drive, events, gmail

gmail.table.actions |= drafts.table.actions
calendar.table.actions |= events.table.actions
run("google", gmail.table, calendar.table, drive.table, contacts.table)
