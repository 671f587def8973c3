"""From a clone with no .env to the first answer, under Compose. The environment names only the stand-ins."""

import asyncio
import subprocess

import pytest

from ..rig.browser import browser, open_tab  # noqa: F401
from ..rig.compose import ComposeWorld
from ..rig.model import API_KEY
from ..rig.setting_up import Owner, link_number, unconfigure
from ..rig.telegram import TOKEN
from ..rig.world import ADMIN, World, open_world

pytestmark = pytest.mark.timeout(1500)  # the images may have to be built


class Clone(ComposeWorld):
    logged = World.logged  # what `up` itself prints

    def up(self):
        with self.log.open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen([*self._compose, "up"], env=self.env, cwd=self.clone, **streams)

    def remove(self):
        super().remove()
        World.kill(self)


@pytest.fixture
async def clone():
    async with open_world(Clone) as world:
        unconfigure(world)
        world.env |= {"BUILD_NETWORK": "host", "DBUS_FOLDER": str(world.scratch), "RELAY_DASHBOARD_PORT": "18790"}
        yield world


async def test_compose_up_and_four_things_typed_bring_the_first_answer(clone, browser):  # noqa: F811
    # `up` would keep the images of another checkout's run.
    await asyncio.to_thread(
        subprocess.run, [*clone._compose, "build", "relay"], env=clone.env, cwd=clone.clone, check=True
    )
    await asyncio.to_thread(subprocess.run, [*clone._compose, "build"], env=clone.env, cwd=clone.clone, check=True)
    clone.up()
    async with open_tab(browser) as page:
        await page.goto(await link_number(clone, 1, 300))
        await (owner := Owner(clone, page)).gives_token()
        assert "/enter?code=" in await clone.cli("setup", "--link")
        for step in (owner.gives_key, owner.keeps_zone, owner.claims, owner.enrols, owner.finishes):
            await step()
    await owner.gets_an_answer()
    assert len(owner.typed) == 4 and not (clone.clone / ".env").exists()
    assert TOKEN not in clone.logged() and API_KEY not in clone.logged()


async def test_the_wrapper_starts_the_stack_and_sets_it_up_by_flags(clone):
    clone.env["MY_TOKEN"] = TOKEN
    (clone.scratch / "key").write_text(f"{API_KEY}\n")
    assert "finished" in await clone.cli("setup", "--token-env", "MY_TOKEN", "--key-file", "key", "--zone", "Oslo")
    clone.logged = lambda: ComposeWorld.logged(clone)
    await clone.claim()
    await clone.converse(ADMIN)
