"""The table of actions is whole: each has a case, a command of its own, and what the three peers offer is there."""

import importlib
import itertools
from pathlib import Path

from providers import account
from providers.account.actions import DECLARED

TELETHON_PLUS = """get_me get_entity bulk_resolve get_dialogs get_messages get_message download_media send_message
send_file forward_messages edit_message delete_messages mark_read pin_message unpin_message set_reaction remove_reaction
get_participants create_group delete_chat join_chat leave_chat join_via_invite get_linked_chat ban_user unban_user
kick_user promote_user demote_user create_poll vote_poll get_poll_results throttle_status account_health"""


def test_every_action_has_a_case():
    modules = [
        importlib.import_module(f"tests.{each.stem}") for each in Path(__file__).parent.glob("test_account_*.py")
    ]
    tables = [getattr(each, "CASES", []) for each in modules]
    assert {case.action for it in tables for case in (it.values() if isinstance(it, dict) else it)} == DECLARED.keys()


def test_no_command_begins_with_another():
    commands = {name: [*filter(str.islower, it.surfaces["command"].split())] for name, it in DECLARED.items()}
    assert not {name for name, words in commands.items() if not 1 <= len(words) <= 3}
    pairs = itertools.permutations(commands.values(), 2)
    assert not [(short, long) for short, long in pairs if long[: len(short)] == short]


def test_the_34_tools_of_telethon_plus_have_their_routes():
    assert len(names := set(TELETHON_PLUS.split())) == 34
    assert {name for name, each in DECLARED.items() if each.surfaces["route"]} == names


def test_the_85_tools_of_teleton_are_covered():
    lines = Path(account.__file__).with_name("teleton.txt").read_text().splitlines()
    assert len(set(lines)) == 85
    covered = {name for each in DECLARED.values() for name in each.surfaces["teleton"]}
    assert covered == {each for each in lines if " = " not in each}
