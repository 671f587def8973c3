"""The systemd unit, with a stand-in for systemctl; and Seatbelt, as far as Linux can show it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from relay.cli import service
from relay.sandbox import errands, seatbelt
from relay.sandbox.backends import native
from relay.sandbox.bubblewrap import Bubblewrap
from sidecar.errors import RefusedError, SetupError
from sidecar.tiers import Tier


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def test_a_user_installs_stops_and_removes_the_service(tmp_path, monkeypatch, capsys):
    for name in ("systemctl", "loginctl"):
        program(tmp_path / name, f'echo {name} "$@" >> {tmp_path}/calls')
    (folder := tmp_path / "my 100% bot").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    given = {"PATH": tmp_path, "XDG_CONFIG_HOME": tmp_path, "RELAY_HOME": folder / 'a"b', "TELEGRAM_BOT_TOKEN": "1:sec"}
    for name, value in given.items():
        monkeypatch.setenv(name, str(value))
    service.install()
    text = (unit := tmp_path / "systemd/user/relayctl.service").read_text()
    assert f'"RELAY_HOME={tmp_path}/my 100%% bot/a\\"b"' in text and "1:sec" not in text
    assert "RestartPreventExitStatus=78" in text and "this shell's TELEGRAM_BOT_TOKEN" in capsys.readouterr().out
    service.stop()
    service.uninstall()
    calls = (tmp_path / "calls").read_text()
    for words in ("--user enable", "--user restart", "loginctl enable-linger", "--user stop", "--user disable --now"):
        assert words in calls
    assert not unit.exists()
    unit.write_text("[Unit]\n")
    with pytest.raises(RefusedError, match="not written by relayctl"):
        service.install()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_reads_the_unit_with_odd_paths(tmp_path):
    (folder := tmp_path / "my 100% bot").mkdir()
    (python := folder / "python").symlink_to(sys.executable)
    (unit := tmp_path / "relayctl.service").write_text(service.unit(folder, folder / 'a"b\\', str(python), "/usr/bin"))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0 and "relayctl" not in result.stderr, result.stderr
    with pytest.raises(RefusedError, match="control character"):
        service.unit(Path("/a\nUser=root"), folder, str(python), "")


def test_the_platform_chooses_the_sandbox(home):
    assert [type(native(home, each)) for each in ("linux", "darwin")] == [Bubblewrap, seatbelt.Seatbelt]
    with pytest.raises(SetupError, match="WSL2"):
        native(home, "win32")


def test_the_profile_allows_no_network_hides_our_home_and_opens_one_workspace():
    lines = seatbelt.profile([Path("/h")], [Path("/h/shelf")], [Path('/h/w") (allow default')]).splitlines()
    assert lines[1] == "(deny default)" and not [each for each in lines if "network" in each or "mach-" in each]
    assert [each for each in lines if "file-write*" in each] == [
        '(allow file-write* (subpath "/h/w\\") (allow default"))'
    ]
    hidden = lines.index('(deny file-read-data file-read-xattr (subpath "/h"))')
    assert all('"/h/' in each for each in lines[hidden + 1 :]) and not any('"/h' in each for each in lines[:hidden])


def test_a_seatbelt_that_does_not_confine_is_refused(home, monkeypatch):
    monkeypatch.setattr(seatbelt, "PROGRAM", program(home.root / "sandbox-exec", 'shift 2; exec "$@"'))
    with pytest.raises(SetupError, match="does not confine"):
        seatbelt.Seatbelt(home).check()


async def test_the_runner_works_without_proc_or_mounts_of_its_own(home, monkeypatch):
    """bubblewrap stands in for sandbox-exec, and shows each folder where it really is."""
    shown = {"/usr", "/bin", "/lib", "/lib64", sys.base_prefix, seatbelt.RUNNER.parent}
    mounts = " ".join(f"--ro-bind-try '{each}' '{each}'" for each in shown)
    confined = f"{shutil.which('bwrap')} --unshare-all --as-pid-1 --die-with-parent --dev /dev {mounts}"
    script = f'shift 2; exec {confined} --bind {home.root} {home.root} "$@"'
    monkeypatch.setattr(seatbelt, "PROGRAM", program(home.root / "sandbox-exec", script))
    async with errands.opened(seatbelt.Seatbelt(home), "user-7", Tier.WRITE_LOCAL) as sandbox:
        await sandbox.call("write", {"path": "/workspace/a", "content": "hello"}, errands.NOBODY, errands.TERMS)
        result = await sandbox.call("bash", {"command": "cat /workspace/a; false"}, errands.NOBODY, errands.TERMS)
    assert result.text.startswith("hello\n[On macOS a command has no network")
    assert (home.root / "workspaces/user-7/a").read_text() == "hello"


def test_under_compose_each_container_erases_its_part_and_an_export_reaches_the_host(tmp_path):
    """`docker` here is a stand-in that prints what it was to run."""
    program(tmp_path / "docker", 'case $2 in ps) echo up ;; exec) shift 3; echo "$@" ;; esac')
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    def run(*words, typed=""):
        wrapper = Path(__file__).parents[1] / "relayctl"
        return subprocess.run([wrapper, *words], env=env, cwd=tmp_path, input=typed, text=True, capture_output=True)

    parts = ("relay", "vault", "totp", "launcher")
    erased = run("people", "erase", "7", typed="y\n").stdout.splitlines()
    assert erased == [f"{each} relayctl people erase 7 --yes --part {each}" for each in parts]
    assert not run("people", "erase", "7").stdout
    run("people", "export", "7")
    assert (tmp_path / "person-7.zip").read_text() == "relay relayctl people export 7 --out -\n"
    assert "exists" in run("people", "export", "7").stderr and "docker compose up" in run("service", "install").stderr
