"""Spots plainly destructive commands, so that a person is asked first.

This guards against accidents. It is no boundary: a script can do the same unseen.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

TOKEN = re.compile(r"""(?P<word>(?:'[^']*+'|"(?:\\.|[^"\\])*+"|\\.|[^\s;&|()`'"\\])++)|[;&|()`\n]""", re.DOTALL)
LEADING = re.compile(r"sudo|env|xargs|nohup|time|command|exec|then|else|do|[{!]|\w+=.*|-.*", re.DOTALL)
REBUILT = {"node_modules", "__pycache__", ".pytest_cache", ".venv", "venv", "build", "dist"}


def caution(command: str) -> str:
    for program, *words in _simple_commands(command):
        if what := _destroys(PurePosixPath(program).name, words):
            return f"This command {what}, which cannot be undone."
    return ""


def _destroys(program: str, words: list[str]) -> str:
    letters = "".join(word for word in words if re.fullmatch(r"-\w+", word))
    paths = [word for word in words if not re.match(r"-|\d?>", word)]
    if program == "rm" and ("r" in letters.lower() or "--recursive" in words):
        return "" if paths and all(map(_is_scratch, paths)) else "deletes whole folders"
    if program == "find" and "-delete" in words and not (paths and _is_scratch(paths[0])):
        return "deletes every file that it finds"
    if program.startswith("mkfs") or program == "wipefs" or (program == "dd" and _writes_to_device(words)):
        return "overwrites a disk"
    if program == "git" and "push" in words:
        forced = any(word.startswith(("--force", "--mirror", "--delete", "+", ":")) for word in words)
        return "overwrites or deletes remote history" if forced or set("fd") & set(letters) else ""
    if program == "git" and ({"reset", "--hard"} <= set(words) or ("clean" in words and "f" in letters)):
        return "discards uncommitted work"
    return ""


def _writes_to_device(words: list[str]) -> bool:
    return any(word.startswith("of=/dev/") and word not in ("of=/dev/null", "of=/dev/stdout") for word in words)


def _is_scratch(word: str) -> bool:
    path = PurePosixPath(word)
    return ".." not in path.parts and (path.is_relative_to("/tmp") or (path.name in REBUILT and "/host" not in word))


def _simple_commands(command: str) -> Iterator[list[str]]:
    words: list[str] = []
    for token in TOKEN.finditer(f"{command}\n"):
        if not token["word"]:
            yield from [words] if words else []
            words = []
        elif words or not LEADING.fullmatch(token["word"]):
            words.append(re.sub(r"""['"\\]""", "", token["word"]))
