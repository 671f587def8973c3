import json

import pytest

from ...rig.coder import RUNTIMES


@pytest.mark.timeout(400)
@pytest.mark.parametrize("runtime", ["builtin", "claude", "codex", "hermes"])
async def test_every_promise_holds(world, runtime):
    world.home.mkdir()
    (world.home / "runtimes").symlink_to(RUNTIMES)
    world.env["RELAY_RUNTIME"] = runtime
    promises = json.loads(await world.cli("verify", "--json"))["promises"]
    assert [(each["number"], each["state"]) for each in promises] == [(number, "holds") for number in range(1, 7)]
    assert not world.telegram.calls and not world.model.seen, "the owner's own Telegram and model are left alone"
