"""What an MCP server or a plugin holds in place of a secret. The vault swaps it on the way to the bound host."""

import hashlib
import re

ANNEX = re.compile(r"(?:mcp|plugin)-[a-z0-9][a-z0-9_-]*")  # no person, so only that annex gets what it owns


def placeholder(annex: str, variable: str) -> str:
    """No secret itself. It is spelt the same in a header and in a query, and is never the start of another."""
    return f"placeholder-{hashlib.sha256(f'{annex} {variable}'.encode()).hexdigest()[:20]}"
