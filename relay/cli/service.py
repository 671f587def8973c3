"""`relayctl service`: a systemd unit of the user's own, or of the system for root."""

import getpass
import os
import shutil
import subprocess
import sys
from pathlib import Path

import typer

from sidecar.errors import EXIT_SETUP, RefusedError
from sidecar.home import Home

from .report import AsJson, report

service = typer.Typer(help="Run the relay under systemd, from boot.")
NAME, MARK = "relayctl.service", "# Written by `relayctl service install`."
# What covers part of /proc or filters namespaces, such as ProtectKernelTunables, would stop bubblewrap.
UNIT = f"""{MARK}
[Unit]
Description=relayctl
After=network-online.target
Wants=network-online.target
StartLimitIntervalSec=0

[Service]
Type=exec
WorkingDirectory={{folder}}/
Environment={{variables}}
ExecStart={{python}} -P -c "from relay.cli.main import main; main()" run
Restart=on-failure
RestartSec=5
RestartPreventExitStatus={EXIT_SETUP}
KillMode=mixed
TimeoutStopSec=5
UMask=0077
NoNewPrivileges=yes
LockPersonality=yes
RestrictRealtime=yes
LimitCORE=0

[Install]
WantedBy={{target}}
"""
SECRETS = ("TELEGRAM_BOT_TOKEN", "ANTHROPIC_API_KEY", "RELAY_VAULT_KEY", "RELAY_TOTP_KEY")


@service.command()
def install() -> None:
    """Start it now and at every boot, with this RELAY_HOME and the .env of this folder."""
    from dotenv import dotenv_values

    path, folder = _own_unit(), Path.cwd()
    text = unit(folder, Home.from_environment().root, sys.executable, os.environ.get("PATH", os.defpath))
    _systemctl("show-environment", quiet=True)  # before anything is written
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o644)
    except OSError as error:
        raise RefusedError(f"Cannot write {path}: {error.strerror}.") from error
    for words in (["daemon-reload"], ["enable", NAME], ["restart", NAME]):
        _systemctl(*words)
    print(f"Installed {path}, and started it. Its log: journalctl {'--user ' * bool(os.geteuid())}-u relayctl -f")
    linger = ["loginctl", "enable-linger", getpass.getuser()]
    if os.geteuid() and (not shutil.which(linger[0]) or subprocess.run(linger).returncode):
        print(f"It will stop when you log out, until you run: sudo {' '.join(linger)}")
    written = dotenv_values(folder / ".env", encoding="utf-8-sig")
    if left := [name for name in SECRETS if os.environ.get(name) and not written.get(name)]:
        print(f"The service does not see this shell's {', '.join(left)}. Put that in {folder / '.env'}, and restart.")


@service.command()
def status(as_json: AsJson = False) -> None:
    """Show whether it runs, and the end of its log."""
    code = _systemctl("status", "--no-pager", NAME, check=False, quiet=as_json)
    report(as_json, {"running": code == 0}, [])
    raise typer.Exit(code)


@service.command()
def stop() -> None:
    """Stop it until the next boot or `restart`."""
    _systemctl("stop", NAME)


@service.command()
def restart() -> None:
    """Start it again, as after a change to .env."""
    _systemctl("restart", NAME)


@service.command()
def uninstall() -> None:
    """Stop it and remove the unit. All data stays."""
    if not (path := _own_unit()).exists():
        raise RefusedError(f"There is no {path}. `relayctl service install` makes it.")
    _systemctl("disable", "--now", NAME)
    path.unlink()
    _systemctl("daemon-reload")
    print("Removed. RELAY_HOME is untouched.")


def unit(folder: Path, home: Path, python: str, path: str) -> str:
    if not f"{folder}{home}{python}{path}".isprintable() or set(python) & set("\"'\\$"):
        raise RefusedError("systemd cannot take a path with a control character, or a program's with \" ' \\ or $.")
    return UNIT.format(
        folder=str(folder).replace("%", "%%"),  # this setting takes no quotes; the slash after it keeps its end
        variables=f"{_quoted(f'RELAY_HOME={home}')} {_quoted(f'PATH={path}')}",
        python=_quoted(python),
        target="default.target" if os.geteuid() else "multi-user.target",
    )


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _own_unit() -> Path:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    path = (config / "systemd/user" if os.geteuid() else Path("/etc/systemd/system")) / NAME
    if path.exists() and not path.read_text().startswith(MARK):
        raise RefusedError(f"{path} was not written by relayctl. Move it away first.")
    return path


def _systemctl(*words: str, check: bool = True, quiet: bool = False) -> int:
    if not shutil.which("systemctl"):
        raise RefusedError("This machine has no systemd. Start `relayctl run` from its own service manager.")
    command = ["systemctl", *["--user"] * bool(os.geteuid()), *words]
    code = subprocess.run(command, stdout=subprocess.DEVNULL if quiet else None).returncode
    if code and check:
        raise RefusedError(
            f"`{' '.join(command)}` failed, as it says above. It needs a real login, not `su` or `sudo`."
        )
    return code
