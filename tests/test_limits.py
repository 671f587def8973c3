"""A sandbox that takes too much is stopped, and another chat is answered meanwhile."""

import asyncio

import pytest

from .rig.hogs import HOGS


@pytest.mark.parametrize(("command", "said"), HOGS.values(), ids=HOGS)
async def test_a_hog_is_stopped_and_told_why(relay, command, said):
    user, other = relay.new_user(), relay.new_user()
    output, answer = await asyncio.gather(relay.shell(user, command), relay.shell(other, "sleep 0.5; echo fine"))
    assert said in output and answer == "fine"
    assert await relay.shell(user, "rm -f fill*; echo cleared") == "cleared"
    assert await relay.shell(user, "echo again > note; cat note") == "again"


async def test_a_full_workspace_takes_nothing_more_even_after_a_restart(world):
    await world.start(workspace_megabytes=5)
    await world.shell(user := world.new_user(), "mkdir hidden; head -c 3M /dev/zero | tee hidden/a > b; chmod 0 hidden")
    await world.restart()
    assert "workspace is full" in await world.use(user, "write", path="more", content="x")
    assert (await world.shell(user, "cat more")).startswith("cat: more: No such file")


async def test_a_full_workspace_is_noticed_while_another_program_frees_the_disk(world):
    await world.start(workspace_megabytes=20)
    (ballast := world.scratch / "ballast").write_bytes(bytes(100 * 10**6))
    assert await world.shell(user := world.new_user(), "touch /tmp/keep; echo measured") == "measured"
    ballast.unlink()
    assert "workspace is full" in await world.shell(user, "head -c 15M /dev/zero | tee a > b")
