import json
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from relay.cli import completion
from relay.cli.main import typer_app
from relay.cli.progress import CLEAR, progress
from relay.cli.table import COMMANDS
from relay.state.database import Database
from sidecar.home import Home

from .rig.world import RELAYCTL

ROOT = Path(__file__).parent.parent
SECRET = "plain-words-that-no-pattern-finds"
TAB = {
    "bash": '. "$1"; read -ra COMP_WORDS <<<"$2"; [[ $2 != *" " ]] || COMP_WORDS+=(""); '
    'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _relayctl; echo "${COMPREPLY[@]}"',
    "fish": "source $argv[1]; complete -C $argv[2]",
}


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in this process, in a home where the relay has run."""
    monkeypatch.setenv("RELAY_HOME", str(tmp_path))
    monkeypatch.setenv("RELAY_VAULT_KEY", "a master key for the test")
    monkeypatch.chdir(tmp_path)
    Database(Home(tmp_path)).set_fact("bot", {"id": 1, "username": "bot"})

    def run(line, stdin="", code=0):
        words = shlex.split(line)
        group = words.pop(0) if words[0] == "account" else ""
        result = CliRunner().invoke(typer_app(group, words[:1]), words, stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.stdout

    return run


def relayctl(*words, **options):
    return subprocess.run([RELAYCTL, *words], capture_output=True, text=True, **options)


def test_the_table_the_modules_and_the_manual_name_the_same_commands():
    modules = (ROOT / "relay/cli").glob("*.py")
    declaring = {
        each.stem for each in modules if re.search(rf"^(def {each.stem}\(|{each.stem} = )", each.read_text(), re.M)
    }
    assert declaring - {"main", "progress", "report"} == set(COMMANDS) - {"account"}
    assert set(re.findall(r"^\| `([a-z]+)`", (ROOT / "docs/cli.md").read_text(), re.M)) == set(COMMANDS)


def test_the_help_imports_no_library_and_no_command():
    shown = relayctl("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(f"\n  {name} " in shown.stdout for name in COMMANDS)
    assert set(re.findall(r"relay\.cli\.(\w+)", shown.stderr)) == {"main", "table"}
    assert not re.search("typer|pydantic|dotenv|asyncio", shown.stderr)


def test_it_tells_its_version_and_suggests_a_command():
    assert re.fullmatch(r"relayctl \d+\.\d+\S*\n", relayctl("--version").stdout)
    assert (wrong := relayctl("docter")).returncode == 2 and "Did you mean `doctor`?" in wrong.stderr


def test_whatever_lists_or_reports_takes_json():
    reporting = {"list", "status", "doctor", "verify", "check", "search", "usage", "events", "get", "scan"}
    found = {path: command for path, command in completion.walk() if path[-1] in reporting}
    assert len(found) > 20
    assert [path for path, command in found.items() if not any("--json" in each.opts for each in command.params)] == []


def test_lists_are_json_when_empty_and_when_filled_and_hold_no_secret(cli, tmp_path):
    (tmp_path / "SKILL.md").write_text("---\nname: tea\ndescription: Brews tea.\n---\nBoil water.")
    cli("plugin new hello")
    for listing, adding, expected in [
        ("people", "allow 7 WRITE_LOCAL", {"id": 7, "tier": "WRITE_LOCAL", "admin": False}),
        ("vault", "add api.example.org", {"host": "api.example.org", "kind": "bearer", "owner": "admin"}),
        ("network", "add nas.lan:81", {"place": "nas.lan", "port": 81, "tier": "FULL_ACCESS"}),
        ("restartable", "add unit web", {"kind": "unit", "name": "web.service"}),
        ("providers", "add google --user 7", {"name": "google", "users": [7], "everyone": False}),
        ("cron", "add 'in 2 hours' tea --user 7", {"person": 7, "text": "tea", "state": "active"}),
        ("skills", "import SKILL.md", {"name": "tea", "state": "draft"}),
        ("plugin", "add hello.py --yes", {"name": "hello", "scope": "admin"}),
        ("mcp", f"add a https://a.example.org/mcp --header X-Key:{SECRET}", {"name": "a", "tools": []}),
        ("account key", "add mine --read-only", {"name": "mine", "read_only": True, "grave": False}),
        ("account webhook", "add https://example.org/in", {"id": 1, "kinds": ["message_new"], "waiting": 0}),
    ]:
        assert json.loads(cli(f"{listing} list --json")) == []
        told = cli(f"{listing} {adding}", SECRET)
        (row,) = json.loads(shown := cli(f"{listing} list --json"))
        assert row.items() >= expected.items()
        assert SECRET not in shown and (not listing.startswith("account") or told.split()[-1] not in shown)


def test_reports_are_one_json_document(cli, monkeypatch):
    monkeypatch.setenv("RELAY_EMBEDDING_MODEL", "off")
    cli("people allow 7 WRITE_LOCAL")
    cli("memory import --user 7", "- Likes green tea")
    assert [each["text"] for each in json.loads(cli("memory search tea --user 7 --json"))] == ["Likes green tea"]
    assert json.loads(cli("usage --json")).items() >= {"by": "day", "dollars": 0, "rows": []}.items()
    assert json.loads(cli("audit verify --json"))["entries"] == 2
    assert json.loads(cli("folders list --json")) == json.loads(cli("account rule list --json")) == []
    cli("ton create --testnet --sealer 7:" + "A" * 43)
    wallet = json.loads(cli("ton status --json"))
    assert set(wallet) == {"address", "testnet", "approver", "limits", "unsettled"} and wallet["approver"] == 7
    cli("config set max_steps 7")
    assert cli("config get max_steps") == "7\n" and json.loads(cli("config check --json"))["ok"]
    monkeypatch.setenv("RELAY_MAX_STEP", "1")
    assert "RELAY_MAX_STEPS?" in json.loads(cli("config check --json", code=1))["problems"][0]
    (check,) = json.loads(cli("doctor --json", code=1))["checks"]
    assert (check["name"], check["ok"]) == ("settings", False)


@pytest.mark.parametrize("shell", [each for each in TAB if shutil.which(each)])
def test_tab_offers_commands_flags_and_settings(cli, tmp_path, shell):
    (script := tmp_path / "script").write_text(cli(f"completion {shell}"))
    for line, expected in {
        "doc": ["doctor"],
        "config set max_ste": ["max_steps"],
        "config set max_steps max": [],
        "vault list --j": ["--json"],
        "completion z": ["zsh"],
        "account -a main message sen": ["send"],
        "account message send --dry": ["--dry-run"],
        "account webhook t": ["test"],
        "mcp kee": [],
    }.items():
        command = [shell, "-c", TAB[shell], *["-"] * (shell == "bash"), script, f"relayctl {line}"]
        assert subprocess.check_output(command, text=True).split() == expected, line


def test_commands_that_call_no_model_do_not_load_its_library_or_telegrams():
    modules = ", ".join(f"relay.cli.{each}" for each in ("memory", "runtimes", "people", "cron", "vault", "config"))
    check = f"import sys, {modules}; assert not {{'anthropic', 'aiogram'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_closed_pipe_gives_no_traceback(cli):
    reader, writer = os.pipe()
    os.close(reader)
    for words in (["--help"], ["config", "list"]):
        env = os.environ | {"PYTHONUNBUFFERED": ""}
        assert subprocess.run([RELAYCTL, *words], stdout=writer, stderr=subprocess.PIPE, env=env).stderr == b""
    os.close(writer)


def test_ctrl_c_gives_no_traceback(cli):
    ours, theirs = pty.openpty()
    default = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(
        [RELAYCTL, "skills", "create", "a", "b"], stdin=theirs, stderr=subprocess.PIPE, **default
    ) as run:
        assert b"Ctrl-D" in run.stderr.readline()
        run.send_signal(signal.SIGINT)
        assert (run.stderr.read().strip(), run.wait()) == (b"", 130)
    os.close(ours)
    os.close(theirs)


def test_a_locale_without_a_character_gives_no_traceback(cli, tmp_path):
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    cli("config set speech_voice zoë")
    assert relayctl("config", "get", "speech_voice", env=env).stdout == "zoë\n"
    (tmp_path / ".env").write_text("RELAY_SPEECH_VOICE=zoë")
    assert "Set LC_ALL" in relayctl("config", "check", env=env).stderr


def test_progress_shows_on_a_terminal_alone(capsys, monkeypatch):
    with progress("Copying", 4) as advance:
        advance(1)
    assert capsys.readouterr() == ("", "")
    ours, theirs = pty.openpty()
    with os.fdopen(theirs, "w") as terminal, os.fdopen(ours, "rb", 0) as screen:
        monkeypatch.setattr(sys, "stderr", terminal)
        with progress("Copying", 4) as advance:
            advance(1)
            while b"Copying... 25%" not in screen.read(4096):
                pass
        while not screen.read(4096).endswith(CLEAR.encode()):
            pass
