"""Just enough of the Bot API for one person at a terminal."""

import asyncio
import contextlib
import itertools
import re
import time
from typing import Any

from aiohttp import web

USER = {"id": 1, "is_bot": False, "first_name": "You"}
BOT = {"id": 2, "is_bot": True, "first_name": "Demo", "username": "demo_bot"}


class Terminal:
    def __init__(self) -> None:
        self.card = ""  # the nonce of the card that is waiting
        self.spoke = asyncio.Event()
        self._typed: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._numbers = itertools.count(1)

    def type(self, text: str) -> None:
        number, chat = next(self._numbers), {"id": USER["id"], "type": "private"}
        message = {"message_id": number, "date": int(time.time()), "from": USER, "chat": chat, "text": text}
        self._typed.put_nowait({"update_id": number, "message": message})

    async def call(self, request: web.Request) -> web.Response:
        form, result = await request.post(), object()
        match request.match_info["method"]:
            case "getMe":
                result = BOT
            case "getUpdates":
                result = []
                with contextlib.suppress(TimeoutError):
                    result = [await asyncio.wait_for(self._typed.get(), 20)]
            case "sendMessage" | "sendPhoto":
                self._show(str(form.get("text") or form["caption"]), is_card="reply_markup" in form)
                result = {"message_id": next(self._numbers)}
            case _:
                result = True
        return web.json_response({"ok": True, "result": result})

    def _show(self, text: str, is_card: bool) -> None:
        if text.startswith(("⏳", "✓", "✗", "✅", "❌")):  # a status line or a card's ending: more will follow
            return
        print("\n".join(f"  │ {line}" for line in text.splitlines()), flush=True)
        if is_card:
            self.card = re.findall(r"/approve (\w+)", text)[-1]
        self.spoke.set()
