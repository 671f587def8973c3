"""Markdown that may open with YAML between two `---` lines, as profiles and skills do."""

import re
from typing import Any

from sidecar.errors import RefusedError

FENCED = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)
FIELD = re.compile(r"^([\w-]+):[ \t]+(\S.*(?:\n[ \t]+.*)*)", re.MULTILINE)
LONGEST, DEEPEST, MOST_MENDED = 10_000, 20, 50


def split(text: str) -> tuple[dict[str, Any], str]:
    """The fields, every value as text, and the body. The caller adds the file's name to a refusal."""
    import yaml

    if not (found := FENCED.fullmatch(text)):
        return {}, text
    if len(found[1]) > LONGEST:
        raise RefusedError(f"Its front matter is over {LONGEST:,} characters. Move the rest below it.")
    try:
        try:
            fields = _load(found[1]) or {}
        except yaml.YAMLError:
            fields = _load(FIELD.sub(_as_meant, found[1], MOST_MENDED))
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the last two, for an escape that is no character
        raise RefusedError(
            f"Its front matter is not YAML: {_cause(error, text.count(chr(10), 0, found.start(1)))}"
        ) from error
    if not isinstance(fields, dict):
        raise RefusedError("Its front matter must be lines of `name: value`.")
    return fields, found[2]


def _cause(error: Exception, lines_above: int) -> str:
    """The line is quoted with escapes, since the fault is often a character that looks like a space."""
    if not (mark := getattr(error, "problem_mark", None)):
        return f"{str(error).splitlines()[0]}. Remove that character."
    mark = getattr(error, "context_mark", None) or mark
    line = mark.buffer.rstrip("\0").split("\n")[mark.line :][:1] or [""]
    return (
        f"{getattr(error, 'problem', '')}. Mend line {lines_above + mark.line + 1}, {line[0][:80]!r}, or the one above."
    )


def _as_meant(field: re.Match[str]) -> str:
    """People write `description: Use when: …` and `hint: [a] [b]`. Neither is YAML, and both are plainly text."""
    import yaml

    name, value = field[1], field[2].rstrip()
    try:
        _load(field[0])
    except yaml.YAMLError:
        if value[0] not in "[{\"'|>" or (value[0] == "[" and value[-1] == "]"):
            return f"{name}: '" + value.replace("'", "''") + "'"
    return field[0]


def _load(source: str) -> Any:
    """Aliases and deep nesting are how a few lines become gigabytes, or overflow the stack."""
    import yaml

    depth = 0
    for event in yaml.parse(source, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > DEEPEST:
            raise RefusedError(f"Its front matter is nested over {DEEPEST} deep. Flatten it.")
        if isinstance(event, yaml.AliasEvent):
            raise RefusedError("Its front matter has a YAML alias, a value that starts with *. Put it in quotes.")
    return yaml.load(source, yaml.BaseLoader)
