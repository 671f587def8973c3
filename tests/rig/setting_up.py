"""A person at the set-up page, who counts what they type."""

import os
import re
from pathlib import Path

import pyotp
from playwright.async_api import expect

from .browser import photograph, press
from .model import API_KEY
from .telegram import TOKEN
from .world import ADMIN, eventually


def unconfigure(world):
    """Only the stand-ins' addresses stay."""
    for name in ("TELEGRAM_BOT_TOKEN", "ANTHROPIC_API_KEY", "RELAY_ALLOWED_USERS", "RELAY_DEFAULT_TIER"):
        del world.env[name]


async def link_number(world, number, seconds=90):
    return (await eventually(lambda: re.findall(r"http://\S+/enter\S+", world.logged())[number - 1 :], seconds))[0]


class Owner:
    def __init__(self, world, page):
        self.world, self.page, self.typed = world, page, []

    async def sees(self, heading):
        await expect(self.page.get_by_role("heading", level=1)).to_have_text(heading)
        await self.page.wait_for_load_state()
        if folder := os.environ.get("SCREENSHOTS"):
            await photograph(self.page, Path(folder) / heading.lower().replace(" ", "-"))

    async def types(self, label, text, button):
        self.typed.append(text)
        await self.page.get_by_label(label, exact=True).fill(text)
        return await press(self.page, button)

    async def gives_token(self):
        await self.sees("Connect your bot")
        assert "@rig_bot" in await self.types("Bot token", TOKEN, "Try the token")

    async def gives_key(self):
        await self.sees("Choose a model")
        assert "answered" in await self.types("API key", API_KEY, "Try the model")

    async def keeps_zone(self):
        await self.sees("Your time zone")
        return await press(self.page, "Continue")

    async def claims(self):
        await self.sees("Claim your bot")
        link = await self.page.get_by_role("link", name="Open in Telegram").get_attribute("href")
        await self.world.exchange(ADMIN, f"/start {link.partition('start=')[2]}", "You are the admin")

    async def enrols(self):
        await self.sees("Add an authenticator")
        self.app = pyotp.TOTP(await self.page.locator("#seed").inner_text())
        assert "is set up" in await self.types("The six digits that it shows", self.app.now(), "Check the code")
        await self.sees("Ready to start")

    async def finishes(self):
        self.world.telegram.polling.clear()
        await press(self.page, "Finish")
        await self.sees("Your agent is starting")
        await eventually(self.world.telegram.polling.is_set, 90)

    async def gets_an_answer(self):
        self.typed.append((await self.world.converse(ADMIN)).text)
