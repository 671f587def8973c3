"""From native into Compose, upgrades there, and back out. The tests run in order."""

import asyncio
import copy
from functools import partial

import pytest

from ..rig.compose import ComposeWorld, docker
from ..rig.lived_in import PASSPHRASE, find_it_all, live_in, never_starts, one_more_migration, release
from ..rig.service import Service
from ..rig.world import ADMIN, RELAYCTL, World, eventually, open_world, serving

pytestmark = pytest.mark.timeout(1500)


@pytest.fixture(scope="module")
async def stack():
    async with open_world(ComposeWorld) as world:
        world.remove()
        world.env |= {"SANDBOX_PACKAGES": "jq, tree"}
        world.native = native = copy.copy(world)
        native.__class__, native.relayctl, native.env = World, [RELAYCTL], dict(world.env)
        native.env["RELAYCTL_PASSPHRASE"], world.cli = PASSPHRASE, partial(world.cli, stdin=PASSPHRASE)
        world.service, world.copies = Service(), world.scratch / "copies"
        async with serving(world.service.app) as world.service.url:
            yield world
        native.kill()


async def test_a_native_backup_restores_whole_into_compose(stack):
    await stack.native.start()
    await stack.native.claim()
    stack.code = await live_in(stack.native, stack.service)
    (stack.home / "ton").mkdir(exist_ok=True)
    (stack.home / "ton/journal").write_text("a trade")
    await stack.native.cli("backup", "--to", backup := stack.scratch / "native.relaybackup")
    stack.native.kill()
    for name in ("TELEGRAM_BOT_TOKEN", "ANTHROPIC_API_KEY", "RELAY_ALLOWED_USERS"):
        del stack.env[name]
    stack.copies.mkdir()
    (stack.clone / ".env").write_text(f"BUILD_NETWORK=host\nBACKUP_FOLDER={stack.copies}\n")
    await asyncio.to_thread(stack.compose, "build", "relay")
    assert "Restored" in await stack.cli("restore", backup)
    await stack.start()
    await find_it_all(stack, stack.service, stack.code)
    assert "is running" in await stack.cli("restore", backup, "--replace", fails=True)


async def test_a_scheduled_backup_under_compose_restores_whole_natively(stack):
    await stack.cli("backup", "schedule")
    [backup] = await eventually(lambda: list(stack.copies.glob("*.relaybackup")), 120)
    await asyncio.to_thread(stack.compose, "stop", "relay")
    stack.native.home = stack.scratch / "second"
    stack.native.env["RELAY_HOME"] = str(stack.native.home)
    await stack.native.cli("restore", backup)
    await stack.native.start()
    await find_it_all(stack.native, stack.service, stack.code)
    assert (stack.native.home / "ton/journal").read_text() == "a trade"
    stack.native.kill()
    await stack.start()


async def test_a_broken_release_goes_back_and_a_good_one_stays_until_it_is_rolled_back(stack):
    def is_migrated():
        query = (
            "import sqlite3; print(*sqlite3.connect('/data/relay/relay.db').execute('SELECT name FROM sqlite_master'))"
        )
        return "novelty" in stack.compose("exec", "-T", "relay", "python", "-c", query)

    release(stack.clone, "v9.0.0", one_more_migration(stack.clone))
    release(stack.clone, "v10.0.0", one_more_migration(stack.clone) | never_starts())
    image = docker("image", "inspect", "--format", "{{.Id}}", "relayctl-test-relay")
    assert "from main to v10.0.0" in await stack.cli("upgrade", "--dry-run")
    said = await stack.cli("upgrade", fails=True)
    assert "Migrating" in said and "as they were" in said and not is_migrated()
    assert docker("image", "inspect", "--format", "{{.Id}}", "relayctl-test-relay") == image
    assert "Upgraded." in await stack.cli("upgrade", "--version", "9.0.0") and is_migrated()
    assert await stack.shell(ADMIN, "bin/a && rm bin/a") == "kept"
    await stack.cli("rollback")
    assert not is_migrated() and await stack.shell(ADMIN, "bin/a") == "kept"
