import asyncio
import json
import re
import sys
from pathlib import Path

import agent_runner

from .rig.model import API_KEY, Step
from .rig.telegram import TOKEN
from .rig.world import eventually


async def test_the_file_tools_work_together(relay):
    user = relay.new_user()
    assert "Wrote 13 bytes" in await relay.use(user, "write", path="src/a.py", content="x = 1\ny = é\n"[:-1] + "\n")
    assert "Replaced 1" in await relay.use(user, "edit", path="src/a.py", old="x = 1", new="x = 2")
    assert "stands 2 times" in await relay.use(user, "edit", path="src/a.py", old=" = ", new="=")
    assert await relay.use(user, "read", path="src/a.py") == "1\tx = 2\n2\ty = é"
    assert await relay.use(user, "search", pattern="^y", glob="*.py") == "src/a.py:2:y = é"
    assert "No such file" in await relay.use(user, "read", path="nothing")


async def test_a_file_saved_on_windows_reads_and_edits_like_any_other(relay):
    user = relay.new_user()
    await relay.shell(user, r"printf '\xef\xbb\xbfone\r\ntwo\r\n' > w.txt")
    assert await relay.use(user, "read", path="w.txt") == "1\tone\n2\ttwo"
    await relay.use(user, "edit", path="w.txt", old="one\ntwo", new="1\n2")
    assert await relay.shell(user, "cat -A w.txt") == "M-oM-;M-?1^M$\n2^M$"


async def test_the_shell_has_python_git_and_curl_and_no_privilege(relay):
    command = "python3 -c 'print(6 * 7)'; git init -q r && echo git; curl -V | cut -c-4 | head -1; whoami; "
    output = await relay.shell(relay.new_user(), command + "grep CapEff /proc/self/status; touch /usr/x /x; exit 3")
    assert output.startswith("42\ngit\ncurl\nagent\nCapEff:\t0000000000000000\n") and output.endswith("[exit code 3]")
    assert output.count("Read-only file system") == 2


async def test_one_user_never_sees_anothers_files_or_the_hosts(relay):
    (private := relay.scratch / "diary").write_text("dear diary")
    await relay.shell(relay.new_user(), "echo mine > /workspace/note; echo mine > /tmp/note")
    output = await relay.shell(relay.new_user(), f"cat note /tmp/note {private}; ls {relay.home}")
    assert output.count("No such file") == 4


async def test_a_canary_is_in_neither_the_environment_nor_proc_nor_any_file(relay):
    await relay.cli("vault", "add", "canary.example.org", stdin="canary-4f9a1c77")
    halves = " ".join(f"-e '{each[:6]}''{each[6:]}'" for each in ("canary-4f9a1c77", API_KEY[13:29], TOKEN[14:26]))
    everything = "env; cat /proc/*/environ /proc/*/cmdline 2>&-; grep -rhas '' /etc /run /tmp /workspace"
    search = f"({everything}) > /dev/shm/all; grep -ac {halves} /dev/shm/all"
    assert (await relay.shell(user := relay.new_user(), search)).startswith("0\n")
    assert await relay.shell(user, f"printf %s%s canary- 4f9a1c77 > planted; {search}") == "1"
    for name, withheld in (("relay", API_KEY), ("vault", TOKEN), ("totp", API_KEY), ("totp", TOKEN)):
        assert withheld not in relay.running("-m", name)[0].environ().values()
    assert API_KEY.encode() not in relay.stored() and TOKEN.encode() not in relay.stored()


async def test_the_sandbox_has_no_network(relay, service):
    output = await relay.shell(
        relay.new_user(), f"curl -sS --noproxy '*' {service.url}; tail -n+3 /proc/net/dev | cut -d: -f1"
    )
    assert "onnect" in output and "eth" not in output and not service.seen


async def test_read_only_has_neither_the_tools_nor_the_mount_to_write(relay):
    await relay.shell(user := relay.new_user(), "echo kept > note")
    await relay.cli("people", "tier", user, "READ_ONLY")
    question = await relay.converse(user, Step(tool=("write", {"path": "note", "content": "x"})), Step())
    assert not {"bash", "write", "edit"} & {tool["name"] for tool in question.requests[0]["tools"]}
    assert "needs the tier" in question.tool_results[0]
    assert " /workspace ro," in await relay.use(user, "search", pattern="/workspace", path="/proc/1/mountinfo")
    assert await relay.use(user, "read", path="note") == "1\tkept"


async def test_stop_ends_the_whole_tree_even_what_broke_away(relay):
    relay.ask(user := relay.new_user(), Step(shell="(env -i setsid /bin/sleep 65 &); sleep 65"), Step())
    await eventually(lambda: len(relay.running("65")) >= 2)
    await relay.exchange(user, "/stop", "Stopped")
    await eventually(lambda: not relay.running("65"), seconds=5)
    await relay.converse(user)
    assert not relay.model.refused


async def test_what_a_command_leaves_running_stays_for_the_next_turn(relay):
    await relay.shell(user := relay.new_user(), "sleep 66 & echo $! > /tmp/pid")
    await asyncio.sleep(4)
    assert await relay.shell(user, "kill $(cat /tmp/pid) && echo there") == "there"


async def test_a_command_can_neither_signal_nor_trace_the_runner(relay):
    output = await relay.shell(relay.new_user(), "kill -INT 1; kill -KILL 1; kill -STOP 1; cat /proc/1/mem; echo alive")
    assert "Permission denied" in output and output.endswith("alive")


async def test_a_sandbox_that_dies_is_replaced(relay):
    question = relay.ask(user := relay.new_user(), Step(shell="sleep 68"), Step())
    [sleeping] = await eventually(lambda: relay.running("sleep", "68"))
    sleeping.parent().kill()
    assert "The sandbox stopped" in (await relay.answered(user, question))[0]
    assert await relay.shell(user, "echo back") == "back"


async def test_a_command_is_in_the_audit_log_with_its_exit_code_and_duration(relay):
    await relay.shell(user := relay.new_user(), "sleep 0.2; exit 7")
    rows = relay.query(f"SELECT event, details FROM audit WHERE person = {user}")
    (_, verdict), (_, action) = [(event, json.loads(details)) for event, details in rows]
    assert (verdict["verdict"], verdict["by"]) == ("allow", "observer")
    assert (action["target"], action["exit_code"]) == ("sleep 0.2; exit 7", 7) and action["seconds"] >= 0.2


async def test_the_time_out_the_output_cap_and_the_idle_stop_are_settable(world):
    await world.start(command_timeout_seconds=2, command_output_bytes=1000, sandbox_idle_seconds=1, max_sandboxes=1)
    user = world.new_user()
    assert (await world.shell(user, "echo begun; sleep 67 & sleep 67")).startswith("begun\n[killed after 2 s")
    await eventually(lambda: not world.running("67"), seconds=5)
    output = await world.shell(user, "seq 200000")
    assert len(output) < 1100 and output.startswith("1\n2\n") and output.endswith("200000") and "bytes cut" in output
    await world.use(user, "write", path="slow", content="a" * 60)
    assert "killed after 2 s" in await world.use(user, "search", pattern="(a*)*b", path="slow")
    both = await asyncio.gather(*(world.shell(world.new_user(), "sleep 0.5; touch /tmp/x; echo ok") for _ in "ab"))
    assert both == ["ok", "ok"]
    await eventually(lambda: not world.running("agent_runner"))


def test_the_runners_core_imports_only_the_standard_library():
    files = [each for each in Path(agent_runner.__file__).parent.rglob("*.py") if each.parent.name != "adapters"]
    imported = {
        name for file in files for name in re.findall(r"^\s*(?:from|import) (\w+)", file.read_text(), re.MULTILINE)
    }
    assert "asyncio" in imported and imported <= {*sys.stdlib_module_names, "agent_runner"}
