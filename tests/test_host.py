import asyncio
import subprocess

import pytest
from jeepney import MessageType, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.asyncio import open_dbus_connection

from .rig.model import API_KEY, Step
from .rig.world import ADMIN, nonce


def open_folder(name):
    return Step(tool=("open_folder", {"name": name}))


async def test_a_folder_is_read_only_until_a_card_opens_it_for_one_turn(relay, tmp_path):
    (folder := tmp_path / "my notes").mkdir()
    (folder / "a").write_text("old\n")
    assert "/host/my_notes" in await relay.cli("folders", "add", folder)
    write = Step(shell="echo new >> /host/my_notes/a; cat /host/my_notes/a")
    question = relay.ask(ADMIN, write, open_folder("my_notes"), write, Step())
    assert len(await relay.settle(ADMIN, question, "Approve")) == 1
    assert "Read-only" in question.tool_results[0] and question.tool_results[2] == "old\nnew"
    assert "Read-only" in (await relay.attempt(ADMIN, write))[0]
    assert "No such file" in await relay.shell(await relay.full_access_user(), "ls /host")
    await relay.exchange(ADMIN, "/status", "the host folder my_notes")
    await relay.cli("folders", "remove", "my_notes")
    assert "No such file" in await relay.shell(ADMIN, "ls /host")


async def test_a_read_only_folder_never_opens_and_none_is_mounted_below_full_access(relay, tmp_path):
    user = await relay.full_access_user()
    await relay.cli("folders", "add", tmp_path, "--read-only", "--name", "docs", "--user", user)
    assert await relay.attempt(user, open_folder("docs")) == (
        "There is no writable folder docs. The owner adds one: `relayctl folders add`.",
        [],
    )
    (tmp_path / "inner").mkdir()
    assert "one inside the other" in await relay.cli("folders", "add", tmp_path / "inner", fails=True)
    await relay.cli("people", "tier", user, "WRITE_LOCAL")
    assert "No such file" in await relay.shell(user, "ls /host")


async def test_no_folder_may_hold_our_own_files(relay, tmp_path):
    (tmp_path / "link").symlink_to(relay.home)
    for path in (relay.home, relay.home / "keys", relay.scratch, tmp_path / "link", "/", "/etc", __file__ + "/../.."):
        assert "overlaps" in await relay.cli("folders", "add", path, fails=True)
    assert "not a folder" in await relay.cli("folders", "add", tmp_path / "missing", fails=True)


async def test_the_hosts_state_is_for_full_access_alone(relay):
    assert "GiB available\nLoad: " in await relay.use(ADMIN, "host_status")
    assert "needs the tier FULL_ACCESS" in await relay.use(relay.new_user(), "host_status")


@pytest.fixture
async def systemd(tmp_path):
    """A real bus of our own, with a stand-in for systemd on it."""
    address, calls = f"unix:path={tmp_path}/bus", []
    daemon = await asyncio.create_subprocess_exec(
        "dbus-daemon", "--session", "--nofork", "--print-address", f"--address={address}", stdout=subprocess.PIPE
    )
    await daemon.stdout.readline()
    bus = await open_dbus_connection(address)

    async def serve():
        await bus.send(message_bus.RequestName("org.freedesktop.systemd1"))
        while message := await bus.receive():
            if message.header.message_type == MessageType.method_call:
                calls.append(message.body)
                await bus.send(new_method_return(message, "o", ("/org/freedesktop/systemd1/job/1",)))

    serving = asyncio.create_task(serve())
    yield address, calls
    serving.cancel()
    await bus.close()
    daemon.kill()
    await daemon.wait()


async def test_only_a_listed_unit_restarts_and_only_with_a_code(world, systemd):
    world.env["DBUS_SYSTEM_BUS_ADDRESS"], calls = systemd
    await world.start()
    await world.claim()
    code = await world.enrol(ADMIN)
    await world.cli("restartable", "add", "unit", "jellyfin")
    assert "not listed" in await world.use(ADMIN, "host_restart", name="ssh.service")
    question = world.ask(ADMIN, Step(tool=("host_restart", {"name": "jellyfin.service"})), Step())
    card = await world.card(ADMIN)
    assert not calls
    await world.exchange(ADMIN, f"/approve {nonce(card)} {await code()}", "Approved")
    await world.answered(ADMIN, question)
    assert calls == [("jellyfin.service", "replace")]


def uploads(relay, user):
    return [content for each in relay.telegram.chat(user) for content in each.params.get("uploads", ())]


async def test_a_link_in_the_workspace_leads_nowhere_outside_it(relay, tmp_path):
    (private := tmp_path / "private").write_text("the host's")
    await relay.shell(user := relay.new_user(), f"ln -s {tmp_path} attachments")
    assert "No such file" in await relay.use(user, "send_file", path="attachments/private")
    await relay.use(user, "write", path="attachments/private", content="overwritten")
    assert private.read_text() == "the host's" and list(tmp_path.iterdir()) == [private] and not uploads(relay, user)


async def test_a_file_is_sent_whole_or_with_its_secrets_cut_out_or_not_at_all(relay):
    user = relay.new_user()
    await relay.shell(user, "head -c 5M /dev/urandom > noise; truncate -s 21M large")
    await relay.shell(
        user, f"printf 'é\r\nkey {API_KEY[:9]}''{API_KEY[9:]}' > text; (printf '\\xff'; cat text) > binary"
    )
    assert await relay.use(user, "send_file", path="noise") == "Sent."
    assert "cut out" in await relay.use(user, "send_file", path="text")
    assert "holds a secret" in await relay.use(user, "send_file", path="binary")
    assert "over 20 MB" in await relay.use(user, "send_file", path="large")
    noise = (relay.home / f"workspaces/user-{user}/noise").read_bytes()
    assert uploads(relay, user) == [noise, "é\r\nkey [redacted]".encode()]
