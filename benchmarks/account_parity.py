"""python -m benchmarks.account_parity: writes docs/account-parity.md from the action table."""

from collections import Counter
from pathlib import Path

from providers.account.actions import DECLARED

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/account-parity.md"
LINES = (ROOT / "providers/account/teleton.txt").read_text().splitlines()
TELETON = {name: instead for name, _, instead in (each.partition(" = ") for each in LINES)}  # or what does its job
TLGR = (ROOT / "benchmarks/tlgr.txt").read_text().split()  # the ids in `tlgr schema --json`, of 2.0.1
TELETHON_PLUS = """get_me get_entity bulk_resolve get_dialogs get_messages get_message download_media send_message
send_file forward_messages edit_message delete_messages mark_read pin_message unpin_message set_reaction remove_reaction
get_participants create_group delete_chat join_chat leave_chat join_via_invite get_linked_chat ban_user unban_user
kick_user promote_user demote_user create_poll vote_poll get_poll_results throttle_status account_health""".split()  # noqa: SIM905


def quoted(names):
    return ", ".join(f"`{each}`" for each in names)


def page():
    teleton, tlgr = (
        {name for each in DECLARED.values() for name in each.surfaces[system]} for system in ("teleton", "tlgr")
    )
    plus = DECLARED.keys() & TELETHON_PLUS
    lines = [
        "# The account's actions, beside three other systems",
        "",
        "`python -m benchmarks.account_parity` writes this page from the action table. A name is counted when a typed",
        "action does its main job. It may lack some of the other system's flags, and its output may differ.",
        "",
        "| system | it has | with a typed action here |",
        "|---|---|---|",
        f"| telethon-plus | {len(TELETHON_PLUS)} tools | {len(plus)} |",
        f"| Teleton | {len(TELETON)} Telegram tools | {len(teleton & set(TELETON))} |",
        f"| tlgr 2.0.1 | {len(TLGR)} operations | {len(tlgr & set(TLGR))} |",
        "",
    ]
    for system, theirs, ours in (("telethon-plus", TELETHON_PLUS, plus), ("Teleton", TELETON, teleton)):
        if missing := [each for each in theirs if each not in ours and not TELETON.get(each)]:
            lines += [f"Missing of {system}: {quoted(missing)}.", ""]
    lines += ["These of Teleton's need no account, and map to the agent's own features:", ""]
    lines += [*(f"- `{name}`: {instead}" for name, instead in TELETON.items() if instead), ""]
    lines += [
        f"The other {len(set(TLGR) - tlgr)} of tlgr's have no typed action. Where one is a plain MTProto call, the raw",
        "action can make it. Logins, `schema`, webhooks and the like are [commands](account-cli.md), and not counted.",
        "",
        f"## The {len(DECLARED)} actions",
        "",
        "| action | effect | `relayctl account` | telethon-plus | Teleton | tlgr |",
        "|---|---|---|---|---|---|",
    ]
    for name, each in sorted(DECLARED.items(), key=lambda pair: pair[1].surfaces["command"]):
        named = each.surfaces
        cells = [f"`{name}`", each.effect, f"`{named['command']}`", "yes" * (name in plus)]
        lines.append(f"| {' | '.join([*cells, quoted(named['teleton']), quoted(named['tlgr'])])} |")
    lines += ["", "## tlgr's groups", "", "| group | operations | with a typed action |", "|---|---|---|"]
    theirs, ours = (Counter(each.partition(".")[0] for each in names) for names in (TLGR, tlgr & set(TLGR)))
    return "\n".join([*lines, *(f"| {group} | {count} | {ours[group]} |" for group, count in theirs.items()), ""])


if __name__ == "__main__":
    PAGE.write_text(page())
