import asyncio
import random

from .rig.model import Step
from .rig.world import ADMIN, eventually


async def test_a_finished_command_does_not_run_again_and_the_answer_comes_once(world):
    await world.start()
    question = world.ask(user := world.new_user(), Step(shell="echo once >> log"), Step(delay=3))
    await eventually(lambda: question.tool_results)
    await eventually(lambda: world.query("SELECT 1 FROM tagged_messages"))  # its status message stands
    world.kill()
    while_down = world.ask(other := world.new_user())
    await world.start()
    await world.answered(other, while_down)
    await eventually(lambda: world.telegram.text(user) == question.answer)
    assert await world.shell(user, "cat log") == "once"


async def test_a_command_cut_off_is_of_unknown_outcome_and_repeating_it_asks(world):
    await world.start()
    step = Step(shell="echo once >> log; sleep 61")
    question = world.ask(user := world.new_user(), step, step, Step())
    await eventually(lambda: world.running("sleep", "61"))
    await world.restart()
    await world.tap(user, await world.card(user, "may have run already"), "Deny")
    unknown, denied = await world.answered(user, question)
    assert "Outcome unknown" in unknown and "denied" in denied
    assert await world.shell(user, "cat log") == "once"


async def test_an_answer_that_was_stored_but_not_sent_arrives(world):
    await world.start()
    world.telegram.flood(100)
    question = world.ask(user := world.new_user())
    await eventually(lambda: world.telegram.refused)
    world.kill()
    world.telegram.flood(0)
    await world.start()
    await world.answered(user, question)
    assert len(question.requests) == 1


async def test_a_held_message_keeps_its_card(claimed):
    question = claimed.ask(user := claimed.new_user(), verdict="warn")
    card = await claimed.card(ADMIN)
    await eventually(lambda: not claimed.query("SELECT 1 FROM outbox"))
    await claimed.restart()
    await claimed.tap(ADMIN, card, "Approve")
    await claimed.answered(user, question)
    assert not claimed.cards(ADMIN)


async def test_cuts_at_any_moment_lose_no_answer_and_repeat_no_command(world):
    chance, asked = random.Random(2), []
    for _ in range(4):
        await world.start()
        for _ in range(6):
            steps = [Step(shell=f"echo {n} >> log", delay=chance.random() / 10) for n in range(3)]
            asked.append((user := world.new_user(), world.ask(user, *steps, Step())))
        await asyncio.sleep(chance.random())
        world.kill()
    await world.start()
    for user, question in asked:
        await world.answered(user, question)
        lines = (await world.shell(user, "cat log")).split()
        assert len(lines) == len(set(lines))
    assert not world.model.refused


async def test_a_service_that_crashes_starts_again(world):
    await world.start()
    for name in ("vault", "totp", "relay"):
        [process] = world.running("-m", name)
        process.kill()
        await eventually(lambda: [each for each in world.running("-m", name) if each != process])  # noqa: B023
        await world.converse(world.new_user())


async def test_a_plain_stop_leaves_no_process_and_the_turn_resumes(world):
    await world.start()
    question = world.ask(user := world.new_user(), Step(shell="sleep 62"), Step())
    await eventually(lambda: world.running("sleep", "62"))
    processes = world.processes()
    world.process.terminate()
    await eventually(lambda: world.process.poll() == 0)
    await eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in processes))
    await world.start()
    assert "Outcome unknown" in (await world.answered(user, question))[0]
