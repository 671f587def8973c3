"""Writing mail: a draft first, and then that very draft is sent."""

import base64
import hashlib
import re
from email.header import Header
from email.mime.text import MIMEText

from pydantic import Field

from providers.context import Context
from providers.table import Card, Params, Table
from sidecar.errors import RefusedError

from .api import CHANGED, Address, Id, Json, Line, Pin, beforehand, in_lines
from .gmail import api
from .mime import Mail

table = Table("gmail")
RECIPIENTS, MESSAGE_ID = ("To", "Cc", "Bcc"), re.compile(r"<[!-;=?-~]+>")


class Draft(Params):
    to: list[Address] = Field([], description="For a reply, its sender by default.")
    cc: list[Address] = Field([])
    bcc: list[Address] = Field([])
    subject: Line = Field("", description="Leave it out for a reply, or Gmail starts a new thread.")
    body: str = Field(description="Plain text.")
    reply_to: Id | None = Field(None, description="The message_id of the mail that this answers.")

    def recipients(self) -> dict[str, list[str]]:
        return dict(zip(RECIPIENTS, (self.to, self.cc, self.bcc), strict=True))


class Sending(Params):
    draft_id: Id
    pin: Pin = ""


async def draft_card(context: Context, given: Draft) -> Card:
    if given.reply_to:
        found = await api.get(context, "messages", given.reply_to, format="raw")
        mail, own = Mail(found["raw"]), "SENT" in found.get("labelIds", ())
        sender = mail.addresses["to"] if own else mail.addresses["reply-to"] or mail.addresses["from"]
        subject = "Re: " + re.sub(r"(?i)^re: *", "", mail.headers["subject"])
        given = Draft.model_validate(
            given.model_dump() | {"to": given.to or sender, "subject": given.subject or subject}
        )
    return _card("Save a draft", given.recipients(), {"Subject": given.subject}, given.body, given)


async def sending_card(context: Context, given: Sending) -> Card:
    mail, pin = await _stored(context, given)
    if not any((recipients := {name: mail.addresses[name.lower()] for name in RECIPIENTS}).values()):
        raise RefusedError("That draft has no recipient. Make another with create_draft.")
    if any("@" in mail.headers[name.lower()] and not some for name, some in recipients.items()):
        raise RefusedError(
            "Not all of that draft's recipients can be read, so no card can show them. Use create_draft."
        )
    files = ", ".join(f"{name} ({len(content)} bytes)" for name, content in mail.files)
    fields = {"From": mail.headers["from"], "Subject": mail.headers["subject"], "Attached": files}
    return _card("Send a mail", recipients, fields, mail.text, given.model_copy(update={"pin": pin}))


@table.action("action", draft_card)
async def create_draft(context: Context, given: Draft) -> Json:
    """Write an email or a reply, as a draft in Gmail. Nothing is sent until send_draft."""
    message, thread = MIMEText(given.body, "plain", "utf-8"), {}
    message["Subject"] = Header(given.subject, "utf-8", 70, "Subject").encode()  # always, so that a `=?` stays text
    headers = {name: ",\n ".join(addresses) for name, addresses in given.recipients().items()}
    if given.reply_to:
        found = await beforehand(api.get(context, "messages", given.reply_to, format="raw"))
        mail, thread = Mail(found["raw"]), {"threadId": found["threadId"]}
        answered = MESSAGE_ID.findall(mail.headers["message-id"])[:1]
        before = MESSAGE_ID.findall(mail.headers["references"] or mail.headers["in-reply-to"])
        headers |= {"In-Reply-To": "".join(answered), "References": "\n ".join(before + answered)}
    for name in filter(headers.get, headers):
        message[name] = headers[name]
    body = {"message": {"raw": base64.urlsafe_b64encode(message.as_bytes()).decode(), **thread}}
    return {"draft_id": (await api.send(context, "POST", "drafts", body=body)).json()["id"]}


@table.action("action", sending_card)
async def send_draft(context: Context, given: Sending) -> Json:
    """Send an email that create_draft has written."""
    if (await beforehand(_stored(context, given)))[1] != given.pin:
        raise RefusedError(CHANGED)
    sent = (await api.send(context, "POST", "drafts", "send", body={"id": given.draft_id})).json()
    return {"sent": sent["id"], "thread_id": sent["threadId"]}


async def _stored(context: Context, given: Sending) -> tuple[Mail, str]:
    raw = (await api.get(context, "drafts", given.draft_id, format="raw"))["message"]["raw"]
    return Mail(raw), hashlib.sha256(raw.encode()).hexdigest()


def _card(verb: str, recipients: dict[str, list[str]], fields: dict[str, str], text: str, given: Params) -> Card:
    everyone = ", ".join(sorted({each.lower() for some in recipients.values() for each in some})) or "nobody"
    head = in_lines({name: ", ".join(some) for name, some in recipients.items()} | fields)
    return Card(f"{verb} to {everyone}", f"{head or 'To: nobody'}\n\n{text}", f"to {everyone}", given)
