"""`relayctl hermes`, on the real Hermes."""

import json
import py_compile
import shutil

import pytest

from relay.installing import fingerprint
from relay.stage.workflows import CORE, WORKFLOWS

from ...rig.coder import RUNTIMES
from ...rig.compose import ROOT

pytestmark = pytest.mark.timeout(400)


@pytest.fixture
def installed(world):
    world.home.mkdir()
    (world.home / "runtimes").symlink_to(RUNTIMES)
    return world


async def checks(world, *words, **options):
    printed = json.loads(await world.cli("hermes", *words, "--json", **options))
    return {each["name"]: each["evidence"] or each["state"] for each in printed["checks"]}


def change(world, *replacements):
    """Runs the product with these lines changed."""
    shutil.copytree(ROOT / "relay", world.scratch / "changed/relay")
    for file, old, new in replacements:
        source = (path := world.scratch / "changed/relay" / file).read_text()
        assert source.count(old) == 1
        path.write_text(source.replace(old, new))
    world.env["PYTHONPATH"] = str(world.scratch / "changed")


async def test_a_proof_is_signed_and_holds_only_as_it_was_signed(installed):
    signed = await installed.cli("hermes", "prove", "--json")
    found = await checks(installed, "check-proof", "-", stdin=signed)
    assert found == dict.fromkeys(("signature", "before", "chat", "after"), "holds")
    await checks(installed, "check-proof", "-", stdin=signed.replace("0.19.0", "0.19.1"), fails=1)
    await installed.cli("hermes", "check-proof", "-", stdin="[]", fails=2)
    installed.env["RELAY_HOME"] = str(installed.scratch / "elsewhere")
    await checks(installed, "check-proof", "-", stdin=signed, fails=1)
    await checks(installed, "check-proof", "-", "--key", json.loads(signed)["key"], stdin=signed)


async def test_each_way_to_change_hermes_fails_the_proof(world):
    folder = shutil.copytree(RUNTIMES / "hermes", world.home / "runtimes/hermes")
    (folder / "run_agent.py").write_text("changed = True")
    (folder / "toolsets.py").unlink()
    (folder / "tools/extra.py").touch()
    (other := world.scratch / "other.py").write_text("changed = True")
    py_compile.compile(other, next(folder.glob("__pycache__/utils.*.pyc"), folder / "utils.pyc"))
    # These two come with a line in a list, as an installer would write it.
    for package, file in (("fire", "start.pth"), ("hermes_agent", "patch.py")):
        (folder / file).touch()
        with next(folder.glob(f"{package}-*.dist-info/RECORD")).open("a") as record:
            record.write(f"{file},{fingerprint._hash(folder / file)},0\n")
    signed = await world.cli("hermes", "prove", "--json", fails=1)
    [check] = json.loads(signed)["checks"]
    for fault in ("run_agent.py (changed)", "toolsets.py (missing)", "extra.py (added)", "start.pth (added)"):
        assert fault in check["evidence"]
    assert "utils." in check["evidence"] and "not the pinned wheel's" in check["evidence"]
    assert (await checks(world, "check-proof", "-", stdin=signed, fails=1))["signature"] == "holds"


async def test_a_file_that_changes_during_the_run_fails_the_proof(world):
    folder = shutil.copytree(RUNTIMES / "hermes", world.home / "runtimes/hermes")
    change(
        world, ("sandbox/bubblewrap.py", '"--ro-bind", str(runtimes.resolve())', '"--bind", str(runtimes.resolve())')
    )
    workflows = world.scratch / "changed/relay/stage/workflows.py"
    workflows.write_text(workflows.read_text().replace('_run("true"', '_run("touch /opt/runtimes/hermes/late.py"'))
    assert (await checks(world, "prove", fails=1))["after"] == "The folder's digest differs."
    assert (folder / "late.py").exists()


async def test_the_workflows_in_scope_work_and_the_way_back_too(installed):
    waived = ("network", "power_cut", "refusals")  # test_verify.py has these
    expected = ["scope", *(name for name in WORKFLOWS if name not in waived), "rollback"]
    assert await checks(installed, "cutover-check", "--waive", ",".join(waived)) == dict.fromkeys(expected, "holds")


async def test_the_probes_find_what_is_broken(installed):
    change(
        installed,
        ("sandbox/bubblewrap.py", "--unshare-all", "--unshare-all --share-net"),
        ("agent/briefing.py", "self.skills.listing(turn),", ""),
        ("runtimes/bridge.py", "await self.calls.call(turn, name, arguments, repeated=turn.resumed)", 'Outcome("")'),
    )
    found = await checks(installed, "probe", fails=1)
    assert {"memory", "skills", "schedules", "network"} <= {name for name, said in found.items() if said != "holds"}
    assert found["chat"] == "holds"


async def test_a_scope_cannot_be_empty_or_leave_out_a_core_workflow(world):
    assert await checks(world, "cutover-check", "--scope", "", fails=1) == {"scope": "It is empty."}
    assert await checks(world, "cutover-check", "--waive", "memory", fails=1) == {"scope": "memory cannot be waived."}
    assert "skills cannot" in (await checks(world, "cutover-check", "--scope", ",".join(CORE[:-1]), fails=1))["scope"]
    assert "not one of" in await world.cli("hermes", "cutover-check", "--waive", "typo", fails=2)
    assert "runtimes install hermes" in await world.cli("hermes", "cutover-check", fails=2)
