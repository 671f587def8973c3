import asyncio
import subprocess

import pytest

from ..rig.compose import ROOT
from ..rig.world import eventually


@pytest.mark.timeout(400)
async def test_installed_from_a_wheel_it_runs_outside_the_checkout(world):
    def install():
        python, wheels = world.scratch / "venv/bin/python", world.scratch / "wheels"
        subprocess.run(["uv", "build", "-q", "--wheel", "-o", wheels, ROOT], check=True)
        subprocess.run(["uv", "venv", "-q", python.parent.parent], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "-p", python, *wheels.glob("*.whl")], check=True)
        return str(python.with_name("relayctl"))

    world.relayctl = [await asyncio.to_thread(install)]
    await world.start()
    assert await world.shell(world.new_user(), "whoami") == "agent"
    await eventually(lambda: world.running("-m", "vault"))
