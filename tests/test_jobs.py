import asyncio
import base64
import hashlib
import hmac
import json
import re
import socket
import time

import aiohttp
import pytest

from .rig.model import Step
from .rig.world import ADMIN, eventually, open_world


@pytest.fixture(scope="module")
async def relay():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    async with open_world() as world:
        await world.start(hook_port=port, user_messages_per_minute=600)
        await world.claim()
        yield world


def number(text):
    return int(re.search(r"(?:Task|Job) (\d+)", text)[1])


def make_due(world, task, ago=0):
    world.query(f"UPDATE tasks SET due = {time.time() - ago} WHERE id = {task}")


def states(world, task):
    return [state for (state,) in world.query(f"SELECT state FROM runs WHERE task = {task} AND ended_at ORDER BY id")]


async def add(world, user, when, text="", *options):
    return int((await world.cli("cron", "add", when, text, "--user", user, *options)).split(":")[0])


async def test_a_plain_reminder_calls_no_model_and_can_be_snoozed(relay):
    user, calls = relay.new_user(), relay.model.calls.copy()
    await relay.exchange(user, "/timezone los angeles", "America/Los_Angeles")
    task = number(await relay.exchange(user, "/remind me in 1s to feed the cat", "America/Los_Angeles"))
    await relay.tap(user, await relay.card(user, "⏰ feed the cat"), "1 hour")
    ((due,),) = await eventually(lambda: relay.query(f"SELECT due FROM tasks WHERE id = {task} AND due"))
    assert abs(due - time.time() - 3600) < 30 and relay.model.calls == calls
    assert "feed the cat" in json.dumps((await relay.converse(user)).requests[0]["messages"])


async def test_tasks_are_listed_changed_and_cancelled_by_their_owner_alone(relay):
    user, other = relay.new_user(), relay.new_user()
    task = number(await relay.exchange(user, "/task every day at 8:30 tell me a joke", "08:30 UTC"))
    await relay.exchange(user, "/timezone Tokyo", "Asia/Tokyo")
    assert time.gmtime(relay.query(f"SELECT due FROM tasks WHERE id = {task}")[0][0])[3:5] == (23, 30)
    await relay.exchange(other, f"/task cancel {task}", "You have no task")
    await relay.exchange(other, "/task", "There are no tasks")
    await relay.exchange(user, f"/task when {task} every monday 9am", "09:00 Asia/Tokyo")
    await relay.exchange(user, "/task", "Monday")
    await relay.tap(user, relay.cards(user)[-1], str(task))
    await relay.tap(user, await relay.card(user, "\ntell me a joke"), "Cancel")
    await relay.tap(user, await relay.card(user, "cancelled"), "Bring it back")
    await eventually(lambda: relay.query(f"SELECT 1 FROM tasks WHERE id = {task} AND state = 'active' AND due"))


async def test_a_task_runs_in_the_sandbox_and_a_slow_one_delays_no_other(relay):
    user, slow, quick = relay.new_user(), relay.model.ask(Step(delay=60)), relay.model.ask(Step(shell="pwd"), Step())
    await relay.exchange(user, f"/task in 1s {slow.text}", "Task")
    await eventually(lambda: slow.requests)
    quick.answered = True  # only its own run is to answer it
    await relay.use(user, "schedule", text=quick.text, when="in 1 second", agent=True)
    assert await relay.answered(user, quick) == ["/workspace"]
    await relay.exchange(user, "/background", "working")
    await relay.tap(user, relay.cards(user)[-1], "Cancel")
    await relay.hears(user, "is cancelled")
    assert re.match(r"\d+: \$", await relay.cli("usage", "--by", "task", "--user", user))


async def test_a_task_runs_at_its_makers_tier_of_today_and_not_at_all_after_a_ban(relay):
    user, question = relay.new_user(), relay.model.ask(Step(tool=("bash", {"command": "touch x"})), Step())
    task = await add(relay, user, "every 1 day", question.text)
    await relay.exchange(ADMIN, f"/tier {user} READ_ONLY", f"{user}")
    make_due(relay, task)
    assert "needs the tier WRITE_LOCAL" in (await relay.answered(user, question))[0]
    await relay.exchange(ADMIN, f"/ban {user}", f"{user}")
    make_due(relay, task)
    await eventually(lambda: states(relay, task) == ["done", "cancelled"])
    assert len(question.requests) == 2


async def test_a_typed_task_is_screened_before_it_runs(relay):
    user, question = relay.new_user(), relay.model.ask(verdict="block")
    await relay.exchange(user, f"/task in 1s {question.text}", "Screening blocked it")
    assert not question.requests


async def test_a_script_that_prints_nothing_skips_the_model_and_failures_pause_a_task(relay):
    user, question = relay.new_user(), relay.model.ask()
    task = await add(relay, user, "every 1 day", question.text, "--script", "touch news; bash news")
    make_due(relay, task)
    await eventually(lambda: states(relay, task) == ["skipped"])
    assert not question.requests and not relay.telegram.chat(user)
    await relay.shell(user, "echo 'echo it rains' > news")
    await relay.exchange(user, f"/task run {task}", question.answer)
    assert "it rains" in json.dumps(question.requests[0]["messages"])
    await relay.shell(user, "echo 'echo broken; exit 3' > news")
    for count in (3, 4, 5):
        make_due(relay, task)
        await eventually(lambda count=count: len(states(relay, task)) == count)
    assert "exit code 3.\n\nbroken" in (await relay.hears(user, "paused after 3 failures")).text
    assert relay.query(f"SELECT due FROM tasks WHERE id = {task}") == [(None,)]


async def test_a_task_waits_for_others_gets_their_results_and_cannot_close_a_circle(relay):
    user, question = relay.new_user(), relay.model.ask()
    first, second = [await add(relay, user, "in 1 day", "", "--script", f"echo {n}-apples") for n in (1, 2)]
    last = number(await relay.exchange(user, f"/task after {first} and {second} {question.text}", "after task"))
    await relay.exchange(user, f"/task when {first} after {last}", "wait for each other")
    await relay.exchange(user, f"/task when {last} after {last}", "wait for each other")
    await relay.exchange(user, f"/task cancel {first}", "runs after this one")
    await relay.exchange(relay.new_user(), f"/task after {first} tell me its result", "You have no task")
    await relay.exchange(user, f"/task run {first}", "\n1-apples")
    assert not question.requests
    await relay.exchange(user, f"/task run {second}", question.answer)
    assert all(f"{n}-apples" in json.dumps(question.requests[0]["messages"]) for n in (1, 2))


async def test_marked_work_sets_a_reminder_freely_but_a_task_only_by_a_card_and_the_mark_follows(relay):
    user, question = relay.new_user(), relay.model.ask(Step(tool=("web_fetch", {"url": "example.org/x"})), Step())
    await relay.send(user, forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "x"})
    _, cards = await relay.attempt(user, Step(tool=("schedule", {"text": "tea", "when": "in 1 day"})))
    assert not cards
    schedule = Step(tool=("schedule", {"text": "read the news", "when": "every 1 day", "agent": True}))
    result, (card,) = await relay.attempt(user, schedule, "Always")
    assert "denied" in result and "every day" in card
    task = number((await relay.attempt(user, schedule, "Approve"))[0])
    relay.query(f"UPDATE tasks SET work = json_set(work, '$.text', '{question.tag}') WHERE id = {task}")
    make_due(relay, task)
    card = await relay.card(user, "a forwarded message.\nJob")
    assert "within 16 hours" in card.text
    await relay.exchange(user, "/new", "new conversation")
    await relay.tap(user, card, "Deny")
    await relay.answered(user, question)
    told = json.dumps((await relay.converse(user)).requests[0]["messages"])
    assert question.answer not in told
    await relay.exchange(user, "/status", "unmarked")
    job = int(re.search(r"job_result, job (\d+)", told)[1])
    assert "no such job" in await relay.use(relay.new_user(), "job_result", job=job)
    assert question.answer in await relay.use(user, "job_result", job=job)
    await relay.exchange(user, "/status", "marked by a forwarded message")


async def test_marked_work_changes_freely_only_a_reminder_of_this_chat_that_nothing_waits_for(relay):
    user = relay.new_user()
    in_group = number(await relay.exchange(user, "/remind@rig_bot in 1 day pizza", "Task", chat=-77))
    first = number(await relay.exchange(user, "/remind in 1 day go", "Task"))
    second = number(await relay.exchange(user, f"/task after {first} tidy up", "Task"))
    await relay.send(user, forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "x"})
    assert "another person, chat" in await relay.use(user, "change_task", task=in_group, do="edit", text="private")
    for change in ({"task": first, "do": "edit", "when": "in 1s"}, {"task": second, "do": "cancel"}):
        assert "denied" in (await relay.attempt(user, Step(tool=("change_task", change))))[0]
    spam = number(await relay.use(user, "schedule", text="spam", when="every 1 hour"))
    await relay.exchange(user, "/forget source a forwarded message", "tasks (1) are paused")
    assert relay.query(f"SELECT id FROM tasks WHERE person = {user} AND state != 'active'") == [(spam,)]


async def test_new_words_or_a_new_zone_move_no_time_that_was_set_by_hand(relay):
    user = relay.new_user()
    ended = number(await relay.exchange(user, "/remind in 1s once", "Task"))
    await relay.hears(user, "⏰ once")
    await relay.exchange(user, f"/task text {ended} twice", "ended")
    daily = number(await relay.exchange(user, "/remind every day 9:00 pills", "Task"))
    await relay.exchange(user, f"/task delay {daily} 1w", "Task")
    due = relay.query(f"SELECT due FROM tasks WHERE person = {user}")
    await relay.exchange(user, "/timezone Tokyo", "Tokyo")
    assert relay.query(f"SELECT due FROM tasks WHERE person = {user}") == due and states(relay, ended) == ["done"]


async def test_a_job_cannot_breed(relay):
    user, again = relay.new_user(), Step(tool=("background", {"task": "again"}))
    question = relay.model.ask(again, Step(tool=("schedule", {"text": "x", "when": "in 1s", "agent": True})), Step())
    question.answered = True  # only its own run is to answer it
    await relay.use(user, "background", task=question.text)
    assert ["breed" in result for result in await relay.answered(user, question)] == [True, True]


async def test_a_background_command_leaves_the_chat_free_shows_its_output_and_can_be_cancelled(relay):
    user = relay.new_user()
    await relay.use(user, "background", command="echo step $((1+1)); until [ -e go ]; do sleep .1; done; echo end-$?")
    await relay.card(user, "step 2")
    await relay.shell(user, "touch go")
    await relay.hears(user, "step 2\nend-0")
    await relay.hears(user, "(done)")
    await relay.exchange(user, "/background run sleep 987", "running")
    await eventually(lambda: relay.running("sleep", "987"))
    await relay.tap(user, await relay.card(user, "sleep 987"), "Cancel")
    await relay.hears(user, "(cancelled)")
    await eventually(lambda: not relay.running("sleep", "987"))


async def test_a_signed_webhook_starts_one_marked_job_and_nothing_else_does(relay):
    user, question = relay.new_user(), relay.model.ask()
    printed = await relay.cli("cron", "add", "webhook", question.text, "--user", user)
    url, secret = re.search(r"POST (\S+)\nSecret: (\S+)", printed).groups()

    def standard(body, name="one", age=0):
        sent = str(int(time.time() - age))
        digest = hmac.digest(base64.b64decode(secret[6:]), f"{name}.{sent}.{body}".encode(), "sha256")
        signature = f"v1,{base64.b64encode(digest).decode()}"
        return {"webhook-id": name, "webhook-timestamp": sent, "webhook-signature": signature}

    github = {"X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), b"pushed", hashlib.sha256).hexdigest()}
    tries = [
        ("door", {}, 401),
        ("altered", standard("door"), 401),
        ("door", standard("door", age=400), 401),
        ("x" * (2 << 20), {}, 413),
        ("door", standard("door"), 202),
        ("door", standard("door"), 200),
        ("door", standard("door") | {"webhook-id": "two"}, 401),
        ("pushed", github, 202),
        ("pushed", github | {"X-GitHub-Delivery": "other"}, 200),
    ]
    async with aiohttp.ClientSession() as client:
        for body, headers, status in tries:
            assert (await client.post(url, data=iter_bytes(body), headers=headers)).status == status
    await eventually(lambda: states(relay, int(url.rpartition("/")[2])) == ["done", "done"])
    assert [each["messages"][0]["content"][0]["text"].split()[-1] for each in question.requests] == ["door", "pushed"]
    assert all("a webhook" in work for (work,) in relay.query(f"SELECT work FROM runs WHERE person = {user}"))
    assert secret.encode() not in relay.stored()


async def iter_bytes(text):
    yield text.encode()


async def test_the_silence_marker_is_not_shown_even_when_it_streams_in_pieces(relay):
    user, step = relay.new_user(), Step(text="NO_REPLY", bare=True, chunk=4, chunk_delay=2)
    relay.ask(user, step)
    await eventually(lambda: relay.query(f"SELECT 1 FROM audit WHERE event = 'silence' AND person = {user}"))
    await relay.exchange(user, "/ping", "Pong")
    assert [each.text for each in relay.telegram.ever_shown if each.chat == user] == ["Pong."]


async def test_a_power_cut_repeats_no_firing_loses_none_and_reports_a_broken_command(relay):
    user, question = relay.new_user(), relay.model.ask(Step(shell="echo ran >> log"), Step(delay=60))
    missed = number(await relay.exchange(user, "/remind every 1 minute stand up", "Task"))
    await relay.exchange(user, f"/task in 1s {question.text}", "Task")
    await relay.exchange(user, "/background run echo ran >> other; sleep 986", "running")
    await eventually(lambda: question.tool_results and relay.running("sleep", "986"))
    relay.kill()
    question.steps[1].delay = 0
    make_due(relay, missed, ago=3600)
    await relay.start()
    await relay.answered(user, question)
    await relay.hears(user, "A restart interrupted its command")
    assert "Late: it was due" in (await relay.hears(user, "⏰ stand up")).text
    assert await relay.shell(user, "cat log other") == "ran\nran"
    assert states(relay, missed) == ["done"]


async def test_an_idle_heartbeat_costs_nothing_errors_pause_it_and_the_cap_holds(world):
    await world.start(heartbeat_minutes=0.001, quiet_hours="off", daily_dollars=0.25, profile="simple")
    await world.claim()
    file, question = world.home / "agent/HEARTBEAT.md", world.model.ask(Step(text="HEARTBEAT_OK", bare=True))
    file.write_bytes(b"\xef\xbb\xbf# Checks\r\n<!-- one a line:\r\nlike this -->\r\n- [ ]\r\n- [x] done\r\n")
    await asyncio.sleep(2)
    assert not world.model.calls and not world.query("SELECT * FROM tasks")

    await world.converse(ADMIN, words="something earlier")
    shown = len(world.telegram.ever_shown)
    file.write_text(f"- {question.tag}")
    await eventually(lambda: len(question.requests) >= 3)
    assert len(world.telegram.ever_shown) == shown and len(question.requests[-1]["messages"]) == 1

    question.errors += [400] * 3
    await world.hears(ADMIN, "paused after 3 failures")
    calls = world.model.calls.copy()
    await asyncio.sleep(1.5)
    assert world.model.calls == calls

    question = world.model.ask(Step(text="The disk is full. " + "word " * 6000))
    file.write_text(f"- {question.tag}")
    await world.hears(ADMIN, "spending cap of $0.25 is reached")
    calls = world.model.calls.copy()
    await world.exchange(ADMIN, "/remind in 2s breathe", "⏰ breathe")
    text = world.telegram.text(ADMIN)
    assert world.model.calls == calls and (text.count("The disk is full"), text.count("is reached")) == (1, 1)
