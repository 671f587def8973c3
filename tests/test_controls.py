import asyncio
import json
import socket

import aiohttp

from .rig.model import Step
from .rig.telegram import chat_json, user_json
from .rig.world import ADMIN, eventually


async def test_undo_puts_back_what_bash_changed_and_says_what_it_could_not(relay, service):
    await relay.cli("network", "add", service.url)
    before = "mkdir -p a/b; echo old > a/b/f; echo gone > g; chmod 755 g; ln -s g link; truncate -s 11M big"
    await relay.shell(ADMIN, before)
    change = f"echo new > a/b/f; rm g link; mkdir g new; mv big new/x; curl -s --noproxy '' -d x {service.url}/sent"
    await relay.attempt(ADMIN, change, "Approve")
    await relay.converse(ADMIN)
    await relay.exchange(ADMIN, "/undo", "another topic", is_topic_message=True, message_thread_id=2)
    assert "/sent" in await relay.exchange(ADMIN, "/undo", "is back")
    await relay.exchange(ADMIN, "/undo", "no earlier state")
    question = await relay.converse(ADMIN, Step(shell="cat a/b/f link; stat -c %a g; ls"), Step())
    assert question.tool_results == ["old\ngone\n755\na\nbig\ng\nlink"] and "put the workspace back" in json.dumps(
        question.requests
    )
    await relay.shell(ADMIN, "gzip big")
    report = await relay.exchange(ADMIN, "/undo", "no copy is kept of large things: big")
    assert "kept in case it holds them: big.gz" in report and await relay.shell(ADMIN, "ls big*") == "big.gz"


async def test_clear_erases_the_stored_history(relay):
    question = await relay.converse(user := relay.new_user())
    await relay.exchange(user, "/clear", "erased")
    assert not relay.query(f"SELECT 1 FROM entries WHERE content LIKE '%{question.tag}%'")


async def test_while_paused_messages_wait_and_commands_work(relay):
    running = relay.ask(user := relay.new_user(), Step(shell="sleep 2.7"), Step())
    await eventually(lambda: running.requests)
    await relay.exchange(ADMIN, "/pause", "Paused")
    question = relay.ask(user)
    await relay.answered(user, running)
    await relay.hears(user, "I am paused")
    await relay.exchange(user, "/whoami", "Your id")
    assert not question.requests
    await relay.exchange(ADMIN, "/resume", "Going on")
    await relay.answered(user, question)


async def test_the_step_limit_and_the_status_message_are_switches(relay):
    await relay.exchange(ADMIN, "/loop 0", "from 1 to")
    await relay.exchange(ADMIN, "/loop 1", "1 steps")
    await relay.exchange(user := relay.new_user(), "/verbose off", "is off")
    relay.ask(user, Step(shell="sleep 2"))
    await relay.hears(user, "stopped after 1 steps")
    assert not any("sleep" in each.text for each in relay.telegram.ever_shown if each.chat == user)
    await relay.exchange(ADMIN, "/loop 100", "100 steps")


async def test_system_has_a_button_for_each_page_and_the_menu_is_by_role(relay):
    relay.ask(user := relay.new_user(), Step(delay=60))
    await relay.exchange(ADMIN, "/system", "All services are well")
    for page, expected in (("Jobs", f"a turn for {user}"), ("Conversations", f"chat {user}")):
        await relay.tap(ADMIN, relay.cards(ADMIN)[-1], page)
        await relay.hears(ADMIN, expected)
    await relay.tap(user, relay.cards(ADMIN)[-1], "Jobs")
    await relay.exchange(user, "/stop", "Stopped")
    everyones, admins = await eventually(lambda: (menus := relay.telegram.called("setMyCommands"))[1:] and menus)
    assert len(json.loads(everyones["commands"])) <= 8 and "system" not in everyones["commands"]
    assert "system" in admins["commands"] and json.loads(admins["scope"])["chat_id"] == ADMIN


async def test_a_shutdown_ends_everything_and_holds_until_the_host_lifts_it(claimed):
    claimed.ask(user := claimed.new_user(), Step(shell="sleep 69"), Step())
    await eventually(lambda: claimed.running("sleep", "69"))
    await claimed.exchange(ADMIN, "/shutdown", "Shut down")
    await eventually(lambda: not claimed.running("agent_runner"))
    await claimed.restart()
    await claimed.exchange(ADMIN, "/resume", "relayctl resume")
    await claimed.cli("resume")
    await claimed.converse(user)


async def test_a_webhook_takes_only_updates_with_its_secret_and_each_once(world):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    world.env |= {"RELAY_WEBHOOK_URL": "https://bot.example.org/hook", "RELAY_WEBHOOK_PORT": str(port)}
    world.spawn()
    [registered] = await eventually(lambda: world.telegram.called("setWebhook"), 90)
    user, question = world.new_user(), world.model.ask()
    message = {"message_id": 1, "date": 1, "chat": chat_json(user), "from": user_json(user), "text": question.text}
    update, right = json.dumps({"update_id": 1, "message": message}), registered["secret_token"]
    async with aiohttp.ClientSession() as session:
        for secret, body, status in (
            ("", update, 403),
            ("é", update, 403),
            (right, "{", 400),
            (right, update, 200),
            (right, update, 200),
        ):
            headers = {"X-Telegram-Bot-Api-Secret-Token": secret}
            async with session.post(f"http://127.0.0.1:{port}/hook", data=body, headers=headers) as reply:
                assert reply.status == status
    await world.answered(user, question)
    await asyncio.sleep(0.5)
    assert len(question.requests) == 1 and not world.telegram.called("getUpdates")
