import asyncio

import pytest

from relay.telegram.client import Telegram
from relay.telegram.poller import Poller

from .rig.telegram import TOKEN, RefusalError
from .rig.world import eventually


@pytest.fixture
async def polling(world, monkeypatch):
    monkeypatch.setenv("TELEGRAM_API_URL", world.env["TELEGRAM_API_URL"])
    async with Telegram(TOKEN) as telegram:
        poller, stored = Poller(telegram, seconds=1, patience=1), []
        task = asyncio.create_task(poller.run(stored.extend))
        await eventually(lambda: not poller.problem)
        yield world.telegram, poller, stored
        task.cancel()


async def test_a_poll_that_hangs_is_unhealthy_and_starts_again(polling):
    telegram, poller, stored = polling
    telegram.polls_hang = True
    await eventually(lambda: "does not answer" in poller.problem)
    telegram.polls_hang = False
    telegram.say(1, "hello")
    await eventually(lambda: stored and not poller.problem)


async def test_a_lasting_conflict_backs_off_and_names_the_other_copy(polling, caplog):
    telegram, poller, _ = polling
    telegram.refusals["getupdates"] = RefusalError(409, "Conflict: terminated by other getUpdates request")
    await eventually(lambda: len(telegram.refused) == 4)
    times = [at for at, _, _ in telegram.calls[-3:]]
    assert times[1] - times[0] >= 1 and times[2] - times[1] >= 2
    assert "Another copy" in poller.problem and caplog.text.count("Another copy") == 1


async def test_a_webhook_left_by_another_program_is_removed(polling):
    telegram, _, stored = polling
    telegram.refusals["getupdates"] = RefusalError(409, "Conflict: can't use getUpdates method while webhook is active")
    await eventually(lambda: telegram.called("deleteWebhook"))
    telegram.say(1, "hello")
    await eventually(lambda: stored)


async def test_update_ids_may_restart_lower(polling):
    telegram, _, stored = polling
    telegram.say(1, "before")
    await eventually(lambda: stored and "offset" not in telegram.called("getUpdates")[-1] and len(telegram.calls) > 3)
    telegram.restart_ids(5)
    telegram.say(1, "after")
    await eventually(lambda: len(stored) == 2)
