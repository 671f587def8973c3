"""Markdown that may open with YAML between two `---` lines, as profiles and skills do."""

import re
from typing import Any

from sidecar.errors import RefusedError

FENCED = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)


def split(text: str) -> tuple[dict[str, Any], str]:
    """The fields, every value as text, and the body. The caller adds the file's name to a refusal."""
    import yaml

    if not (found := FENCED.fullmatch(text)):
        return {}, text
    try:
        fields = yaml.load(found[1], yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise RefusedError(f"Its front matter is not YAML: {error}") from error
    if not isinstance(fields, dict):
        raise RefusedError("Its front matter must be lines of `name: value`.")
    return fields, found[2]
