"""Reading messages. Nothing here sends a read receipt."""

from pydantic import Field

from providers.account import views
from providers.account.client import Account
from providers.account.params import InChat, Int, Paged
from providers.account.table import action
from providers.account.views import Json


class History(InChat, Paged):
    offset_id: Int = Field(0, description="Start below this message")
    search: str | None = None


@action("read", "message list CHAT", route="GET /api/messages", teleton="get_history", tlgr="message.list")
async def get_messages(account: Account, given: History) -> Json:
    """Read a chat's messages, newest first."""
    [below] = views.position(given, given.offset_id)
    found = account.iter_messages(await account.peer(given.chat), offset_id=below, search=given.search, wait_time=0)
    visible = (each async for each in found if not account.guard.hides(each))
    return await views.page(given, visible, views.message, lambda last: (last.id,))
