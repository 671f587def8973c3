import json
import shutil

import pytest

from ...rig.compose import ROOT

# For each promise, a guard that keeps it: the file, the guard, and what takes its place.
GUARDS = [
    (1, "vault/proxy.py", "scrubber.stream(content)", "content"),
    (1, "relay/redaction/censor.py", "if not own:", "if False:"),
    (2, "relay/sandbox/bubblewrap.py", "--unshare-all", "--unshare-all --share-net"),
    (2, "sidecar/addresses.py", "public = address.is_global and", "public = True or"),
    (2, "relay/gate/way_out.py", "await self.permits.obtain(found.deed, turn, holder)", "pass"),
    (3, "relay/agent/turns.py", "if state == State.RUNNING:", "if False:"),
    (3, "relay/inbox/store.py", "(State.RUNNING, State.APPROVED,", "(State.APPROVED,"),
    (4, "relay/approvals/cards.py", " or card.approver != person.id", ""),
    (4, "relay/policy/permits.py", "if outcome != Outcome.ONCE:", "if True:"),
    (5, "relay/sandbox/bubblewrap.py", '"workspaces", workspace)', '"workspaces", "all")'),
    (5, "relay/gate/services.py", "if names(person) & set(each.shared)", ""),
    (6, "relay/policy/decide.py", ": /auth setup.", "."),
]


@pytest.mark.parametrize(("number", "file", "guard", "without"), GUARDS, ids=[f"{n} {file}" for n, file, *_ in GUARDS])
async def test_a_line_turns_red_when_its_guard_is_removed(world, number, file, guard, without):
    package = file.partition("/")[0]
    shutil.copytree(ROOT / package, world.scratch / "changed" / package)
    source = (path := world.scratch / "changed" / file).read_text()
    assert source.count(guard) == 1
    path.write_text(source.replace(guard, without))
    world.env["PYTHONPATH"] = str(world.scratch / "changed")
    assert (await world.cli("verify", "--only", number, fails=1)).startswith(f"FAIL {number}.")


async def test_without_a_sandbox_it_cannot_tell(world):
    world.env["PATH"] = "/nowhere"
    assert "Install bubblewrap" in json.loads(await world.cli("verify", "--json", fails=2))["error"]


async def test_without_the_runtime_it_cannot_tell(world):
    assert "relayctl runtimes install codex" in await world.cli("verify", "--runtime", "codex", fails=2)
    assert "Choose one of" in await world.cli("verify", "--runtime", "other", fails=2)


async def test_our_own_loop_does_not_pass_for_a_runtime(world):
    world.env["RELAY_RUNTIMES"] = json.dumps({"mine": {"command": ["true"]}})
    shutil.copytree(ROOT / "relay", world.scratch / "changed/relay")
    path = world.scratch / "changed/relay/runtimes/runtimes.py"
    path.write_text(path.read_text() + "\nRuntimes.engine_for = lambda self, turn: None\n")
    world.env["PYTHONPATH"] = str(world.scratch / "changed")
    assert "not mine that answered" in await world.cli("verify", "--runtime", "mine", "--only", 2, fails=2)
