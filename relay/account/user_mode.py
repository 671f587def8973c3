"""The agent as an account. Each of its chats gets an id beyond Telegram's, and from there goes the way of the bot's."""

import base64
import re
import time
from typing import Any

from relay.core import Core
from relay.identity import ACCOUNT_CHATS, Chat
from relay.inbox.intake import Intake
from relay.inbox.message import Attachment, Kind, Message
from relay.outbox.pace import Bucket
from relay.outbox.parts import Part
from relay.providers.schema import Json
from relay.telegram.client import UPLOAD_SECONDS, FloodError, RejectedError
from sidecar import rpc
from sidecar.errors import CodedError

from .tables import USER_MODE, chats

# Somebody's auto-responder gets no answer to one message once this is spent, which ends the exchange.
BURST, PER_SECOND, STALE_SECONDS = 40, 1 / 60, 86_400
ATTACHED: dict[str, tuple[Any, str]] = {
    "photo": ("picture", "photo.jpg"),
    "voice": ("speech", "voice.oga"),
    "video_note": ("speech", "note.mp4"),
    **{kind: ("file", kind) for kind in ("video", "audio", "document", "gif")},
}


class UserMode:
    def __init__(self, core: Core, intake: Intake) -> None:
        self._core, self._intake = core, intake
        self._control = rpc.Client(core.home.socket("account", "control"), patience=UPLOAD_SECONDS)
        self._allowances: dict[int, Bucket] = {}
        core.courier.accounts = self

    def wanted(self) -> list[list[Any]]:
        return [[account, "user_mode"] for account in self._since()]

    def take(self, event: Json) -> bool:
        """Returns whether the message is now in the inbox."""
        since, said, traits = self._since(), event["message"], event["traits"]
        account, peer, sender = event["account_id"], event["chat_id"], said.get("sender_id")
        if account not in since or said.get("out") or not traits["person"]:
            return False
        if sender in since:  # it is this account, or one that would answer the answer
            return False
        if traits["date"] < max(since[account], time.time() - STALE_SECONDS):
            return False
        sender = self._core.moves.ours(sender)  # a lost account is cut off here too
        if not self._core.access.person(sender, Chat(-ACCOUNT_CHATS if peer < 0 else ACCOUNT_CHATS)):
            return False  # nothing is kept of a stranger, not even a chat's id
        chat = self._chat(account, peer, traits["topic"])
        if not (message := self._intake.wanted_of_account(_message(event, sender, chat))):
            return False
        if not self._allowances.setdefault(message.chat.id, Bucket(BURST, PER_SECOND)).spend():
            self._core.audit.record("verdict", sender, verdict="block", by="user mode's cap")
            return False
        self._intake.store_of_account(int(event["id"][:15], 16), message)
        return True

    # For the courier.

    async def send(self, chat: Chat, part: Part, once: int) -> None:
        """The guard refuses a message that would summon the bot, so its name gets another @."""
        text = re.sub(rf"(?i)@(?={self._core.bot['username']}\b)", "\N{FULLWIDTH COMMERCIAL AT}", part["text"])
        await self._call("say", chat, once=once, text=text, entities=part["entities"])

    async def send_file(self, chat: Chat, name: str, content: bytes, show_as: str, once: int) -> None:
        await self._call(
            "hand", chat, once=once, name=name, content=base64.b64encode(content).decode(), show_as=show_as
        )

    async def typing(self, chat: Chat) -> None:
        await self._call("typing", chat)

    async def download(self, file_id: str) -> bytes:
        user, chat, number = map(int, file_id.split(":"))
        return base64.b64decode(await self._control.call("download", user=user, chat=chat, number=number))

    async def _call(self, operation: str, chat: Chat, **arguments: Any) -> None:
        row = self._core.database.run(chats.select().filter_by(id=abs(chat.id) - ACCOUNT_CHATS)).first()
        if not row or row.account not in self._since():
            raise RejectedError("User mode is off for that account. See `relayctl account user-mode`.")
        try:
            await self._control.call(operation, user=row.account, chat=row.peer, topic=chat.topic, **arguments)
        except CodedError as error:
            if error.code == "flood_wait":
                raise FloodError(error.details["seconds"]) from error
            if error.code != "unavailable":
                raise RejectedError(str(error)) from error
            raise

    def _since(self) -> dict[int, int]:
        return {int(account): at for account, at in (self._core.database.fact(USER_MODE) or {}).items()}

    def _chat(self, account: int, peer: int, topic: int) -> Chat:
        database = self._core.database
        number = database.run(chats.select().filter_by(account=account, peer=peer)).scalar()
        number = ACCOUNT_CHATS + (number or database.add(chats, account=account, peer=peer))
        return Chat(number if peer > 0 else -number, topic)


def _message(event: Json, sender: int, chat: Chat) -> Message:
    said, traits = event["message"], event["traits"]
    media, text, attachments = said.get("media", {}), said.get("text", ""), []
    if media.get("type") in ATTACHED:
        (kind, name), file_id = ATTACHED[media["type"]], f"{event['account_id']}:{event['chat_id']}:{said['id']}"
        attachments = [Attachment(kind, file_id, media.get("name", name), media.get("size", 0))]
    return Message(
        id=0,
        sender=sender,
        chat=chat,
        kind=Kind.TEXT,
        text=text if text or attachments else f"[{media.get('type') or media.get('_', 'an empty message')}]",
        name=said.get("sender", ""),
        number=said["id"],
        date=traits["date"],
        # What another account of ours sends, the agent may have written.
        foreign=traits["ours"] or traits["via_bot"] or "forwarded_from" in said,
        addressed=traits["addressed"],
        album=said.get("album", ""),
        attachments=attachments,
        replies_to=said.get("reply_to", 0) if traits["quote"] else 0,
        quote=traits["quote"],
        quote_is_foreign=True,
    )
