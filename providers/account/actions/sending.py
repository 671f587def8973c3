"""Sending and changing messages."""

from typing import Literal

from pydantic import AwareDatetime, Field

from providers.account import views
from providers.account.client import Account
from providers.account.params import InChat, MessageId
from providers.account.table import action
from providers.account.views import Json


class Send(InChat):
    text: str = Field(min_length=1, max_length=4096)
    parse_mode: Literal["md", "markdown", "html"] | None = None
    reply_to: MessageId | None = None
    silent: bool = False
    link_preview: bool = True
    schedule: AwareDatetime | None = None


@action("action", "message send CHAT TEXT", route="POST /api/messages", teleton="send_message", tlgr="message.send")
async def send_message(account: Account, given: Send) -> Json:
    """Send a text message."""
    options = given.model_dump(exclude={"account", "chat", "text"})
    return views.message(await account.send_message(await account.peer(given.chat), given.text, **options))
