"""`relayctl account rule`."""

import json
import re
from enum import StrEnum
from typing import Annotated

import re2
import typer

from relay.account.rules import DAY, Rule
from relay.account.tables import rules
from relay.cli.report import AsJson, report
from relay.manage.site import Site
from relay.state.audit import HOST
from sidecar.errors import RefusedError

from .user_mode import Alias, logged_in

rule = typer.Typer(help="Reply or forward by rule, with no model.")
SHORTEST_COOLDOWN, USUAL_COOLDOWN, LONGEST_TEXT = 60, 3600, 4096


class Where(StrEnum):
    PRIVATE = "private"
    GROUPS = "groups"
    ALL = "all"


@rule.command()
def add(
    reply: Annotated[str, typer.Option(help="Answer with this text.")] = "",
    forward_to: Annotated[str, typer.Option(help="Or forward to this id, @username, or me.")] = "",
    account: Alias = "",
    chat: Annotated[str, typer.Option(help="Only in this chat: an id or @username.")] = "",
    sender: Annotated[str, typer.Option(help="Only from this id or @username.")] = "",
    where: Annotated[Where | None, typer.Option("--in", help="Without --chat, private is the default.")] = None,
    match: Annotated[str, typer.Option(help="A regular expression (RE2) that the text must hold.")] = "",
    cooldown: Annotated[int | None, typer.Option(min=0, max=DAY, help="Seconds, for each chat.")] = None,
) -> None:
    """Add one. With several accounts, name one."""
    stored, accounts = Site.open(), logged_in(account)
    if bool(reply.strip()) == bool(forward_to):
        raise RefusedError("Give either --reply or --forward-to.")
    if len(accounts) > 1:
        raise RefusedError(f"Name the account with -a: {' or '.join(each['alias'] for each in accounts)}.")
    if max(len(reply.encode("utf-16-le", "replace")) // 2, len(match)) > LONGEST_TEXT:
        raise RefusedError(f"A reply or a pattern may have {LONGEST_TEXT} characters at most.")
    if cooldown is None:
        cooldown = USUAL_COOLDOWN if reply else 0
    if reply and cooldown < SHORTEST_COOLDOWN:
        raise RefusedError(f"A reply's --cooldown is at least {SHORTEST_COOLDOWN} s, or two responders could loop.")
    try:
        (quiet := re2.Options()).log_errors = False
        re2.compile(match.encode(), quiet)
    except (re2.error, UnicodeError) as error:
        raise RefusedError(f"--match is not an RE2 expression, which has no look-around: {error}") from error
    to = forward_to if forward_to == "me" else _peer(forward_to)
    where = where or (Where.ALL if chat else Where.PRIVATE)
    made = Rule(reply.strip(), to, accounts[0]["alias"], _peer(chat), _peer(sender), where, match, cooldown)
    with stored.database.transaction():
        number = stored.database.add(rules, rule=vars(made))
        stored.audit.record("account rule added", HOST, rule=number)
    print(f"Added rule {number}.")


@rule.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show each."""
    found = Site.open().database.run(rules.select()).all()
    shown = {row.id: {name: value for name, value in row.rule.items() if value} for row in found}
    lines = [f"{number}  {json.dumps(each, ensure_ascii=False)}" for number, each in shown.items()]
    report(as_json, [{"id": row.id} | vars(Rule(**row.rule)) for row in found], lines, "There is no rule.")


@rule.command()
def remove(number: Annotated[int, typer.Argument(min=1, max=2**31)]) -> None:
    """Remove one."""
    if not (stored := Site.open()).database.run(rules.delete().filter_by(id=number)).rowcount:
        raise RefusedError(f"There is no rule {number}. See `relayctl account rule list`.")
    stored.audit.record("account rule removed", HOST, rule=number)
    print("Removed.")


def _peer(text: str) -> str:
    if not re.fullmatch(r"|-?[1-9][0-9]{0,14}|@[a-z]\w{2,31}", text.lower(), re.ASCII):
        raise RefusedError(f"Name a chat or a sender by id or @username: {text[:40]!r}")
    return text.lower()
