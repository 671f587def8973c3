"""`relayctl runtimes install`, against the package index."""

import json
import shutil

from relay.installing import folders

from ..rig.compose import ROOT


async def status(world):
    return json.loads(await world.cli("runtimes", "status", "--json"))["runtimes"]["hermes"]["installed"]


async def test_it_installs_without_uv_or_pip_and_a_wrong_hash_leaves_the_old_folder(world):
    path, world.env["PATH"] = world.env["PATH"], "/nowhere"
    assert await status(world) is None
    assert "0.19.0 is installed" in await world.cli("runtimes", "install", "hermes")
    assert "already installed" in await world.cli("runtimes", "install", "hermes")
    assert list((world.home / "runtimes/hermes/acp_adapter/__pycache__").glob("entry.*.pyc"))

    shutil.copytree(ROOT / "relay", world.scratch / "changed/relay")
    pins = world.scratch / "changed" / folders.PINS.relative_to(ROOT) / "hermes.txt"
    pins.write_text(f"fire=={folders.pinned('hermes')['fire']} --hash=sha256:{'0' * 64}\n")
    world.env |= {"PATH": path, "PYTHONPATH": str(world.scratch / "changed")}
    assert "hash" in (await world.cli("runtimes", "install", "hermes", fails=1)).lower()
    pins.write_text((folders.PINS / "hermes.txt").read_text())
    assert await status(world) == "0.19.0"

    assert "is removed" in await world.cli("runtimes", "remove", "hermes")
    assert [each.name for each in (world.home / "runtimes").iterdir()] == [".lock"]
    assert "not one of" in await world.cli("runtimes", "remove", "../vault", fails=1)
