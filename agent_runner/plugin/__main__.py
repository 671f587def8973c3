"""Runs one plugin, one handler at a time. Its arguments are the plugin's dependencies.

Each line from the relay names a handler. The answer is `{"result": …}` or `{"error": …}`, and before it each
`{"action": …}` gets its outcome. The relay trusts none of it.
"""

import hashlib
import importlib
import inspect
import json
import os
import shutil
import site
import sqlite3
import subprocess
import sys
import traceback
from pathlib import Path
from typing import Any, TextIO

from agent_runner import plugin as sdk
from agent_runner.environment import SHELF, WORKSPACE

from .schemas import schema_of
from .storage import Store, open_database

CODE, PACKAGES = f"{SHELF}/plugin", Path(WORKSPACE, ".packages")


class Host:
    def __init__(self, requests: TextIO, answers: TextIO, database: sqlite3.Connection) -> None:
        self._requests, self._answers, self._database = requests, answers, database

    def serve(self) -> None:
        self._say({"result": declaration()})
        while line := self._requests.readline():
            try:
                with self._database:
                    answer = json.loads(
                        json.dumps({"result": self._handle(**json.loads(line))}, default=_plain, allow_nan=False)
                    )
            except Exception as error:
                answer = {"error": _worded(error)}
            self._say(answer)

    def _handle(self, kind: str, name: str, context: dict[str, Any], arguments: Any) -> Any:
        ctx = sdk.Context(**context, db=self._database, store=Store(self._database), _ask=self._ask)
        handler = sdk.HANDLERS[kind][name]
        result = handler(ctx, **arguments) if kind == "tool" else handler(ctx, *arguments)
        if inspect.iscoroutine(result):
            import asyncio  # slow to import

            return asyncio.run(result)
        return result

    def _ask(self, request: dict[str, Any]) -> Any:
        self._say(request)
        return json.loads(self._requests.readline())

    def _say(self, message: dict[str, Any]) -> None:
        print(json.dumps(message), file=self._answers, flush=True)


def declaration() -> dict[str, Any]:
    handlers = sdk.HANDLERS
    return {
        "tools": {
            name: {"description": inspect.getdoc(each) or name, "input_schema": schema_of(each)}
            for name, each in handlers["tool"].items()
        },
        "commands": {
            name: (inspect.getdoc(each) or name).splitlines()[0] for name, each in handlers["command"].items()
        },
        "hooks": list(handlers["hook"]),
        "inline": bool(handlers["inline"]),
    }


def install(dependencies: list[str]) -> None:
    """The folder gets its name only once it is on the disk, so one that is there is whole."""
    folder = PACKAGES / hashlib.sha256(repr((sys.version, dependencies)).encode()).hexdigest()[:16]
    if not folder.exists():
        shutil.rmtree(PACKAGES, ignore_errors=True)
        pip = ["pip", "--python", sys.executable] if shutil.which("pip") else [sys.executable, "-m", "pip"]
        if subprocess.run([*pip, "install", "-q", "--target", PACKAGES / "new", "--", *dependencies]).returncode:
            sys.exit("pip could not install the manifest's dependencies.")
        os.sync()
        (PACKAGES / "new").rename(folder)
    site.addsitedir(str(folder))


def _plain(value: Any) -> Any:
    if isinstance(value, sdk.Button):
        return {"label": value.label, "data": f"{value.handler.__name__} {value.value}".strip()}
    if isinstance(value, sdk.Reply | sdk.Article):
        return vars(value)
    return dict(value) if isinstance(value, sqlite3.Row) else str(value)


def _worded(error: Exception) -> str:
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename.startswith(CODE)]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


def main() -> None:
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # so that a plugin may print
    os.chdir(WORKSPACE)
    if dependencies := sys.argv[1:]:
        install(dependencies)
    sys.modules["relayctl"] = sdk
    sys.path.insert(0, CODE)
    try:
        importlib.import_module("plugin")
        Host(requests, answers, open_database("plugin.db", sdk.MIGRATIONS)).serve()
    except Exception as error:
        sys.exit(_worded(error))


main()
