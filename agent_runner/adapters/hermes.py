"""Hermes speaks ACP itself. This only writes its settings, and calls its own entry point."""

import json
import os
import sys
from pathlib import Path

from . import acp

MODES = {"chat": "chat_completions", "messages": "anthropic_messages", "responses": "codex_responses"}


def main() -> None:
    acp.prepare("hermes")
    wire = os.environ["RELAY_FORMAT"]
    url = acp.MODEL_URL.removesuffix("/v1") if wire == "messages" else acp.MODEL_URL
    server = {"base_url": url, "api_key": acp.DUMMY_KEY, "api_mode": MODES[wire]}
    # It refuses a model with less.
    context = max(64_000, int(os.environ["RELAY_CONTEXT_TOKENS"]))
    settings = {
        # Only a named provider can have any format, and a resumed session looks only under `model`.
        "model": {"provider": "custom:relay", "default": acp.MODEL, "context_length": context, **server},
        "custom_providers": [{"name": "relay", **server}],
        "mcp_servers": {"relay": {"url": os.environ["RELAY_BRIDGE_URL"], "timeout": acp.CARD_SECONDS}},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "model_catalog": {"enabled": False},
        "auxiliary": {"title_generation": {"enabled": False}},
        "memory": {"memory_enabled": False, "user_profile_enabled": False},  # the relay's is the one that is kept
        "skills": {"creation_nudge_interval": 0},
    }
    Path(acp.STATE, "config.yaml").write_text(json.dumps(settings))  # JSON is YAML
    os.environ["HERMES_HOME"], sys.argv[1:] = acp.STATE, []
    from acp_adapter import entry

    entry.main()


main()
