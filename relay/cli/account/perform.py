"""Runs an action's command through the relay, which signs and audits it."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sidecar.errors import CodedError

from . import sockets
from .commands import Command, Json
from .flags import wrong
from .output import Output, tell

LONGEST_TEXT, LONGEST_SPLIT = 4096, 100_000
UNDECODED = re.compile("[\ud800-\udfff]")


def perform(command: Command, given: Json, output: Output) -> int:
    chosen, out = output.chosen, output.chosen.get("out")
    given |= {"account": chosen["account"]} if chosen.get("account") else {}
    if out and out != "-" and not Path(out).is_dir():
        sockets.check_free(Path(out), chosen.get("overwrite", False))
    if given.get("text") == "-" and given.get("file") != "-":
        given["text"] = sys.stdin.buffer.read(4 * LONGEST_SPLIT + 1).decode("utf-8-sig", "replace").rstrip("\n")
    if UNDECODED.search(json.dumps(given | {"file": ""}, ensure_ascii=False)):
        raise wrong("A word of the command is not UTF-8 text.")
    parts = _parts(command, given, chosen)
    if given.get("file") and not given["file"].startswith("staged:"):
        given["file"] = sockets.upload(given["file"], (chosen | given).get("file_name", ""))
    if chosen.get("dry_run"):
        planned = {"dry_run": True, "action": command.action, "params": given}
        previews = [planned if command.effect == "read" else _call(command, given | each, True) for each in parts]
        return output.result({"parts": previews} if chosen.get("split") else previews[0])
    if command.effect == "grave" and not chosen.get("yes"):
        require_terminal(chosen)
        confirm(f"{command.about}\n{(preview := _call(command, given, True))['summary']}")
        given = preview["params"]  # what was shown is what runs
    if chosen.get("split"):
        return output.result({"parts": _send_each(command, given, parts)})
    if chosen.get("all") and (most := command.params.get("limit", {}).get("maximum")):
        given.setdefault("limit", most)
    if isinstance(result := _call(command, given), dict) and result.keys() >= {"items", "has_more"}:
        return output.pages(result, _following(command, given, result) if chosen.get("all") else iter(()))
    if isinstance(result, dict) and "download" in result:
        if out:
            result["path"] = sockets.download(result.pop("download"), out, chosen.get("overwrite", False))
        else:
            tell("Nothing was saved. Add --out PATH.")
    return output.result(result)


def can_ask(chosen: Json) -> bool:
    return not sys.stdin.closed and sys.stdin.isatty() and not chosen.get("no_input")


def require_terminal(chosen: Json) -> None:
    if not can_ask(chosen):
        raise wrong("That is grave, and there is no terminal to ask on. Look with --dry-run, then add --yes.")


def answer(question: str) -> str:
    print(question, end=" ", file=sys.stderr, flush=True)
    return input().strip()


def confirm(summary: str) -> None:
    tell(summary)
    if answer("Do it? [y/N]").lower() not in ("y", "yes"):
        raise CodedError("cancelled", "Nothing was done.")


def _call(command: Command, params: Json, dry_run: bool = False) -> Any:
    asked = {"action": command.action, "params": params, "by": "cli", "dry_run": dry_run}
    return sockets.ask("relay", "account", "call", command.effect != "read" and not dry_run, **asked)


def _following(command: Command, given: Json, page: Json) -> Iterator[Json]:
    while page["has_more"]:
        yield (page := _call(command, given | {"cursor": page["next_cursor"]}))


def _parts(command: Command, given: Json, chosen: Json) -> list[Json]:
    text = given.get("text", "") if "split" in command.extras else ""
    if len(text) > LONGEST_SPLIT:
        raise wrong(f"A text may have at most {LONGEST_SPLIT:,} characters. Send it as a file.")
    if len(text.encode("utf-16-le")) <= 2 * LONGEST_TEXT:
        return [{}]
    if not chosen.get("split"):
        raise wrong(f"The text is over {LONGEST_TEXT} UTF-16 units. Add --split.")
    from .splitting import split

    return [{"text": each} for each in split(text, given.get("parse_mode"))] or [{}]


def _send_each(command: Command, given: Json, parts: list[Json]) -> list[Json]:
    sent: list[Json] = []
    try:
        for part in parts:
            sent.append(_call(command, given | part))
    except CodedError as error:
        numbers = [each.get("id") for each in sent]
        message = f"Part {len(sent) + 1} of {len(parts)} failed. Sent before it: {numbers or 'none'}. {error}"
        raise CodedError(error.code, message, **error.details, sent=numbers, parts=len(parts)) from error
    return sent
