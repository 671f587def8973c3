"""Real Chromium. Import the fixtures that a file needs: one browser and one product serve all of it.

    from .rig.browser import browser, signed_in, tab  # noqa: F401

`tab` is a signed-in page on the `relay` fixture's dashboard. `open_tab` is for any other server.
"""

import contextlib
import os
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from sidecar import rpc
from sidecar.home import Home

from .world import PATIENCE

DESKTOP, PHONE = {"width": 1280, "height": 860}, {"width": 390, "height": 800}
expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="module")
async def browser():
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(executable_path="/usr/bin/chromium", args=["--disable-gpu"])
        yield chromium
        await chromium.close()


@contextlib.asynccontextmanager
async def open_tab(browser, **options):
    """It fails on a script's error or a breach of the CSP, and says yes to every "are you sure?"."""
    context, faults = await browser.new_context(**{"viewport": DESKTOP} | options), []
    context.set_default_timeout(2000 * PATIENCE)
    page = await context.new_page()

    def heard(message):
        refused_page = "status of 4" in message.text and "/static/" not in message.location["url"]
        if message.type == "error" and not refused_page:
            faults.append(message.text)

    page.on("console", heard)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: dialog.accept())
    try:
        yield page
    finally:
        await context.close()
    assert not faults, faults


async def switch(world, verb, what="dashboard", **how):
    """What `relayctl dashboard` does, without the cost of a process."""
    return await rpc.Client(Home(world.home).socket("relay", "manage"), PATIENCE).call(verb, what=what, **how)


@pytest.fixture(scope="module")
async def signed_in(browser, relay):
    link = (await switch(relay, "on"))["link"]
    async with open_tab(browser, base_url=link.partition("/enter")[0]) as page:
        await page.goto(link)
        yield page


@pytest.fixture
async def tab(signed_in):
    """With SCREENSHOTS=FOLDER, each test leaves pictures of the page that it ended on."""
    yield signed_in
    if folder := os.environ.get("SCREENSHOTS"):
        await photograph(signed_in, Path(folder) / os.environ["PYTEST_CURRENT_TEST"].split("::")[1].split()[0][5:45])


async def photograph(page, stem):
    for width, size in (("phone", PHONE), ("desktop", DESKTOP)):
        await page.set_viewport_size(size)
        for scheme in ("dark", "light"):
            await page.emulate_media(color_scheme=scheme)
            await page.screenshot(path=f"{stem}-{width}-{scheme}.png", full_page=True)


async def press(within, label):
    """Presses a form's button, in a page or a part of one. Returns the sentence that the next page shows."""
    page = getattr(within, "page", within)
    async with page.expect_navigation():
        await within.get_by_role("button", name=label, exact=True).click()
    return await page.locator("main > [role=status], main > [role=alert]").first.inner_text()
