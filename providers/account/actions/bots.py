"""Other bots: their inline results and buttons. A query is no read, since the bot's owner sees it."""

from typing import Annotated, Any

from pydantic import Field
from telethon import Button, functions, types

from providers.account import messages, views
from providers.account.client import Account
from providers.account.messages import Post
from providers.account.params import Given, Int, OneMessage, Peer
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError

from .sending import Send, say

Label = Annotated[str, Field(min_length=1, max_length=64)]


class Terms(Given):
    query: str = Field("", max_length=256)
    offset: str = Field("", max_length=64, description="The last answer's next_offset")


class Inline(Terms):
    bot: Peer


class InlineResult(Post, Inline):
    index: Int = Field(0, description="Which result, counted from 0")


class Press(OneMessage):
    button: str = Field(min_length=1, max_length=256, description="Its text")


class Keyboard(Send):
    rows: list[Annotated[list[Label], Field(min_length=1, max_length=12)]] = Field(min_length=1, max_length=25)
    single_use: bool = False


async def _ask(account: Account, bot: str | int, given: Terms, chat: str | int = "me") -> Any:
    asked, peer = await account.peer(bot), await account.peer(chat)
    return await account(functions.messages.GetInlineBotResultsRequest(asked, peer, given.query, given.offset))


def _results(found: Any) -> Json:
    shown = [
        views.present(index=index, type=it.type, title=it.title, description=it.description)
        for index, it in enumerate(found.results)
    ]
    return {"results": shown, "next_offset": found.next_offset}


@action("action", "inline query BOT QUERY", tlgr="inline.query")
async def query_inline_bot(account: Account, given: Inline) -> Json:
    """Ask an inline bot for its results."""
    return _results(await _ask(account, given.bot, given))


@action("action", "gif search QUERY", teleton="search_gifs", tlgr="gif.search")
async def search_gifs(account: Account, given: Terms) -> Json:
    """Search for GIFs with the inline bot @gif."""
    return _results(await _ask(account, "@gif", given))


@action("action", "inline send CHAT BOT QUERY", teleton="bot_inline_send", tlgr="inline.send")
async def send_inline_result(account: Account, given: InlineResult) -> Json:
    """Send one of an inline bot's results to a chat, such as a GIF from @gif."""
    peer, found = await account.peer(given.chat), await _ask(account, given.bot, given, given.chat)
    chosen = messages.pick(found.results, given.index, "result")
    # The request holds only the result's id, so the guard is shown the words that it stands for.
    await account.guard.check(functions.messages.SendMessageRequest(peer, str(views.plain(chosen.send_message))))
    reply = given.reply_to and types.InputReplyToMessage(given.reply_to)
    options = {"silent": given.silent, "reply_to": reply, "schedule_date": given.schedule}
    request = functions.messages.SendInlineBotResultRequest(peer, found.query_id, chosen.id, **options)
    return await messages.send(account, request)


@action("grave", "bot press CHAT MESSAGE_ID BUTTON", tlgr="bot.press")  # in a wallet's bot, a button pays
async def press_button(account: Account, given: Press) -> Json:
    """Press a button under a bot's message, or get the link that it opens."""
    rows = getattr((await messages.one(account, given)).reply_markup, "rows", ())
    kinds = [each.type for row in rows for each in row.buttons if each.text == given.button]
    if len(kinds) != 1:
        raise CodedError("invalid_argument", f"That message has {len(kinds)} buttons with that text, not one.")
    if url := getattr(kinds[0], "url", None):
        return {"url": url}
    if not isinstance(kinds[0], types.InlineButtonTypeCallback):
        raise CodedError("invalid_argument", "That button does not call its bot. For a keyboard's, send its text.")
    peer = await account.peer(given.chat)
    answer = await account(functions.messages.GetBotCallbackAnswerRequest(peer, given.message_id, data=kinds[0].data))
    return views.present(pressed=True, text=answer.message, url=answer.url)


@action("action", "message keyboard CHAT TEXT", teleton="reply_keyboard")
async def send_keyboard(account: Account, given: Keyboard) -> Json:
    """Send a message with a reply keyboard, whose buttons Telegram may drop since the sender is no bot."""
    rows = [[Button.text(each, resize=True, single_use=given.single_use) for each in row] for row in given.rows]
    return await say(account, given, buttons=rows)
