"""Just enough of the Bot API for people who type."""

import asyncio
import contextlib
import itertools
import re
import time
from dataclasses import dataclass
from typing import Any

from aiohttp import web

BOT = {"id": 9, "is_bot": True, "first_name": "Stage", "username": "stage_bot"}
STATUS = ("⏳", "✓", "✗")


@dataclass(frozen=True)
class Said:
    chat: int
    text: str
    card: str  # its nonce, if it is one


class Telegram:
    def __init__(self) -> None:
        self.said: list[Said] = []  # messages, without the status of tools
        self.all_text: list[str] = []  # drafts and edits too
        self._waiting: list[dict[str, Any]] = []
        self._numbers, self._changed = itertools.count(1), asyncio.Event()

    def type(self, user: int, text: str) -> None:
        number, sender = next(self._numbers), {"id": user, "is_bot": False, "first_name": f"Person {user}"}
        message = {"message_id": number, "date": int(time.time()), "chat": {"id": user, "type": "private"}}
        self._waiting.append({"update_id": number, "message": message | {"from": sender, "text": text}})
        self._notify()

    async def next_said(self, chat: int, since: int) -> tuple[Said, int]:
        """The first message to a chat among `said[since:]`, and where to go on from."""
        while True:
            for index, said in enumerate(self.said[since:], since):
                if said.chat == chat:
                    return said, index + 1
            await self._changed.wait()

    async def call(self, request: web.Request) -> web.Response:
        form, result = await request.post(), object()
        self.all_text.append(text := str(form.get("text") or form.get("caption") or ""))
        match request.match_info["method"]:
            case "getMe":
                result = BOT
            case "getUpdates":
                result = await self._updates(int(str(form.get("offset", 0))))
            case "sendMessage" | "sendPhoto":
                nonce = "".join(re.findall(r"/deny (\w+)", text)[-1:]) if "reply_markup" in form else ""
                self.said += [Said(int(str(form["chat_id"])), text, nonce)] * (not text.startswith(STATUS))
                self._notify()
                result = {"message_id": next(self._numbers)}
            case _:
                result = True
        return web.json_response({"ok": True, "result": result})

    async def _updates(self, offset: int) -> list[dict[str, Any]]:
        self._waiting = [update for update in self._waiting if update["update_id"] >= offset]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(20):
                while not self._waiting:
                    await self._changed.wait()
        return self._waiting

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
