"""Native upgrades of a running relay: a git checkout, and an environment made from a wheel."""

import asyncio
import shutil
import subprocess

import pytest

from relay.upkeep import running
from sidecar.home import Home

from ..rig.compose import ROOT
from ..rig.lived_in import PASSPHRASE, never_starts, one_more_migration, release
from ..rig.world import ADMIN, eventually

pytestmark = pytest.mark.timeout(900)
NOVELTY = "SELECT 1 FROM sqlite_master WHERE name = 'novelty'"


@pytest.fixture
def checkout(world):
    ignored = shutil.ignore_patterns(".*cache", ".env", ".git", ".tools", ".venv", "tests")
    world.env["RELAYCTL_PASSPHRASE"] = PASSPHRASE
    yield shutil.copytree(ROOT, world.scratch / "checkout", ignore=ignored)
    running.stop(Home(world.home), [])  # an upgrade starts it in the background


async def fails_then_works_then_goes_back(world, broken, good):
    await world.start()
    await world.claim()
    await world.shell(ADMIN, "echo before > note")
    said = await world.cli("upgrade", *broken, fails=True)
    assert "did not turn healthy" in said and "as they were" in said and not world.query(NOVELTY)
    assert await world.shell(ADMIN, "cat note") == "before"
    assert "Upgraded." in await world.cli("upgrade", *good)
    assert world.query(NOVELTY) and await world.shell(ADMIN, "cat note; echo after > note") == "before"
    assert "Nothing to do" in await world.cli("upgrade", *good)
    await world.cli("rollback")
    assert not world.query(NOVELTY) and await world.shell(ADMIN, "cat note") == "before"


async def test_a_checkout_goes_back_from_a_broken_release_and_from_a_good_one(world, checkout):
    world.env["PYTHONPATH"] = str(checkout)
    release(checkout, "v9.0.0", one_more_migration(checkout))
    release(checkout, "v10.0.0", one_more_migration(checkout) | never_starts())
    await fails_then_works_then_goes_back(world, [], ["--version", "9.0.0"])


async def test_an_upgrade_that_is_killed_half_way_is_finished_by_the_next(world, checkout):
    world.env["PYTHONPATH"] = str(checkout)
    release(checkout, "v9.0.0", one_more_migration(checkout))
    await world.start()
    record = world.home / "upkeep/upgrade.json"
    process = await asyncio.create_subprocess_exec(*world.relayctl, "upgrade", env=world.env, cwd=world.scratch)
    await eventually(lambda: list(checkout.glob("relay/state/migrations/versions/*novelty.py")), 120)
    process.kill()
    await process.wait()
    assert "backed up" in record.read_text() and "Finishing" in await world.cli("upgrade")
    assert world.query(NOVELTY) and await world.shell(world.new_user(), "whoami") == "agent"


async def test_a_wheel_goes_back_from_a_broken_release_and_from_a_good_one(world, checkout):
    wheels, python = world.scratch / "wheels", world.scratch / "venv/bin/python"

    def build(version, files):
        for name, text in files.items():
            with (checkout / name).open("a") as file:
                file.write(text)
        subprocess.run(["uv", "version", "-q", "--frozen", version], cwd=checkout, check=True)
        subprocess.run(["uv", "build", "-q", "--wheel", "-o", wheels, checkout], check=True)

    def install():
        build("8.0.0", {})
        subprocess.run(["uv", "venv", "-q", python.parent.parent], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "-p", python, *wheels.glob("*.whl")], check=True)
        build("9.0.0", one_more_migration(checkout))
        build("10.0.0", never_starts())

    await asyncio.to_thread(install)
    world.env.pop("PYTHONPATH", None)
    world.relayctl = [str(python.with_name("relayctl"))]
    await fails_then_works_then_goes_back(world, ["--from", wheels], ["--from", wheels, "--version", "9.0.0"])
