"""What is printed, and the exit code. Other people wrote much of it, so no control character gets through."""

import itertools
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from sidecar.contract import UNKNOWN_OUTCOME
from sidecar.errors import CodedError

from .commands import Json

UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
EMPTY = 3
EXITS = {
    "invalid_argument": ("USAGE", 2),
    "auth_required": ("AUTH_ERROR", 4),
    "code_invalid": ("AUTH_ERROR", 4),
    "password_required": ("AUTH_PASSWORD_REQUIRED", 4),
    "not_found": ("NOT_FOUND", 5),
    "forbidden": ("PERMISSION_DENIED", 6),
    "flood_wait": ("RATE_LIMITED", 7),
    "unavailable": ("RETRYABLE", 8),
    "peer_flood": ("PEER_FLOOD", 9),
    "setup": ("CONFIG_ERROR", 10),
    "not_running": ("DAEMON_NOT_RUNNING", 11),
    "broke_off": ("IPC_ERROR", 12),
    UNKNOWN_OUTCOME: ("INDETERMINATE", 13),
    "cancelled": ("CANCELLED", 130),
}
TELEGRAMS = {  # by the name of its error
    "peer_flood": "PeerFlood",
    "forbidden": "Forbidden|AdminRequired|Private|Privacy|Banned|Blocked|PremiumAccountRequired",
    "not_found": "(Peer|Chat|User|Message|Msg)IdInvalid|ChannelInvalid|NotOccupied",
}


def safe(text: str) -> str:
    return UNSAFE.sub(lambda found: json.dumps(found[0])[1:-1], text)


def tell(text: str) -> None:
    print(*map(safe, text.split("\n")), sep="\n", file=sys.stderr)


def as_json(value: Any) -> str:
    return safe(json.dumps(value, ensure_ascii=False))


def error_body(error: CodedError) -> Json:
    named = (code for code, pattern in TELEGRAMS.items() if re.search(pattern, str(error.details.get("type"))))
    code, number = EXITS.get(next(named, error.code), ("GENERIC", 1))
    waits = {"wait_seconds": error.details.get("seconds")} if error.code == "flood_wait" else {}
    return {**error.details, "code": code, "message": str(error), "error": str(error), "exit_code": number, **waits}


class Output:
    def __init__(self) -> None:
        self.op = ""
        self.chosen: Json = {}

    @property
    def json(self) -> bool:
        return bool(self.chosen.get("json") or self.chosen.get("results_only"))

    def result(self, result: Any) -> int:
        result = self._selected(result)
        if self.json:
            self._print(self._wrapped(True, "result", result))
        else:
            self._print("\n".join(_lines(result)) or "Done.")
        return 0

    def error(self, error: CodedError) -> int:
        body = error_body(error)
        if self.json:
            self._print(self._wrapped(False, "error", body))
        else:
            tell(str(error))
        return int(body["exit_code"])

    def pages(self, first: Json, more: Iterator[Json]) -> int:
        """Holds one page at a time. After a failure the JSON is still whole, and has the cursor to go on from."""
        bare, count, page, failure = self.chosen.get("results_only"), 0, first, None
        if self.json:
            self._print('{"items": [' if bare else f'{{"op": {as_json(self.op)}, "result": [', end="")
        try:
            for page in itertools.chain([first], more):
                if items := self._selected(page["items"]):
                    text = ", " * bool(count) + as_json(items)[1:-1] if self.json else "\n".join(map(self._row, items))
                    self._print(text, end="" if self.json else "\n")
                count += len(items)
        except CodedError as error:
            failure = error
        rest = {name: each for name, each in page.items() if name != "items"}
        if self.json:
            ending = rest if bare else {"page": rest, "ok": not failure}
            self._print("], " + as_json(ending | ({"error": error_body(failure)} if failure else {}))[1:])
        elif failure or rest["has_more"] or not count:
            cursor = f"There is more: add --cursor {rest['next_cursor']}" if rest["has_more"] else "Nothing found."
            tell(f"{failure}\n{cursor}" if failure else cursor)
        return int(error_body(failure)["exit_code"]) if failure else EMPTY * (not count and "search" in self.op)

    def _wrapped(self, ok: bool, name: str, body: Any) -> str:
        return as_json(body if self.chosen.get("results_only") else {"ok": ok, "op": self.op, name: body})

    def _print(self, text: str, end: str = "\n") -> None:
        print(text, end=end, flush=True, file=sys.stderr if self.chosen.get("out") == "-" else sys.stdout)

    def _row(self, item: Any) -> str:
        if not isinstance(item, dict):
            return as_json(item)
        if fields := self._fields():
            return "\t".join(_cell(item.get(each, "")) for each in fields)
        return "  ".join(f"{safe(name)}={as_json(each)}" for name, each in item.items())

    def _fields(self) -> list[str]:
        return [each.strip() for each in self.chosen.get("select", "").split(",") if each.strip()]

    def _selected(self, result: Any) -> Any:
        if isinstance(result, list):
            return list(map(self._selected, result))
        if not (isinstance(result, dict) and (fields := self._fields())):
            return result
        return {path: found for path in fields for found in _at(result, path.split("."))}


def _at(value: Any, path: list[str]) -> list[Any]:
    if not path:
        return [value]
    inner = {str(place): each for place, each in enumerate(value)} if isinstance(value, list) else value
    return _at(inner[path[0]], path[1:]) if isinstance(inner, dict) and path[0] in inner else []


def _cell(value: Any) -> str:
    return safe(value) if isinstance(value, str) else as_json(value)


def _lines(value: Any, indent: str = "") -> Iterator[str]:
    if not isinstance(value, dict | list):
        yield indent + _cell(value)
        return
    for name, each in value.items() if isinstance(value, dict) else enumerate(value, 1):
        if each and isinstance(each, dict | list):
            yield f"{indent}{safe(str(name))}:"
            yield from _lines(each, indent + "  ")
        else:
            yield f"{indent}{safe(str(name))}: {_cell(each)}"
