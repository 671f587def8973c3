"""The model providers. The relay reads here how to speak to one, and the vault where it is."""

from dataclasses import dataclass
from typing import Literal

from .errors import RefusedError

Format = Literal["messages", "responses", "chat"]
ANTHROPIC = "anthropic"
NEED_A_LOGIN = {"codex": "openai", "grok-build": "xai"}  # and who serves the same models for a key


@dataclass(frozen=True)
class Provider:
    format: Format
    host: str  # what its credential is stored under
    path: str = ""
    priced_as: str = ""  # its name in genai-prices
    vision: bool = False  # whether its models take pictures as a rule
    upstream: str = ""  # the usual address of a server that the owner runs, which needs no key


PROVIDERS = {
    ANTHROPIC: Provider("messages", "api.anthropic.com", "/v1", "anthropic", vision=True),
    "moonshot": Provider("messages", "api.kimi.com", "/coding/v1", "moonshotai"),
    "minimax": Provider("messages", "api.minimax.io", "/anthropic/v1", "minimax"),
    "openai": Provider("responses", "api.openai.com", "/v1", "openai", vision=True),
    "xai": Provider("chat", "api.x.ai", "/v1", "x-ai", vision=True),
    "groq": Provider("chat", "api.groq.com", "/openai/v1", "groq"),
    "openrouter": Provider("chat", "openrouter.ai", "/api/v1", "openrouter"),
    "cerebras": Provider("chat", "api.cerebras.ai", "/v1", "cerebras"),
    "zai": Provider("chat", "api.z.ai", "/api/coding/paas/v4", "zai"),
    "huggingface": Provider("chat", "router.huggingface.co", "/v1"),
    "mistral": Provider("chat", "api.mistral.ai", "/v1", "mistral"),
    "google": Provider("chat", "generativelanguage.googleapis.com", "/v1beta/openai", "google", vision=True),
    "gocoon": Provider("chat", "gocoon", upstream="http://localhost:10000/v1"),
    "local": Provider("chat", "local", upstream="http://localhost:11434/v1"),
}


def find(name: str) -> Provider:
    """A name outside the table is the owner's own entry in the vault, whose upstream is the base URL."""
    if other := NEED_A_LOGIN.get(name):
        raise RefusedError(
            f"A {name} subscription serves only its own runtime: `relayctl runtimes login`. As a model, use {other}."
        )
    return PROVIDERS.get(name) or Provider("chat", name)
