"""A model API can store files and fetch URLs, which makes it a way out. From a sandbox, only plain inference passes."""

import json
from collections.abc import Iterator
from typing import Any

from yarl import URL

from sidecar.errors import RefusedError
from sidecar.providers import PROVIDERS
from sidecar.scope import segments

from .body import Body

BASES = {provider.host: provider.path for provider in PROVIDERS.values()}
INFERENCE = ("/messages", "/messages/count_tokens", "/chat/completions", "/responses", "/embeddings")
RUN_BY_THE_PROVIDER = {"mcp_servers", "container", "web_search_options", "search_parameters", "plugins", "prompt"}
SOURCES = {"url", "image_url", "file_url", "document_url", "server_url"}
BROWSING_MODELS = ("search", "research", ":online", "compound", "sonar")
LARGEST, DOLLARS_A_TOKEN_IN, DOLLARS_A_REPLY = 16 << 20, 5e-6, 0.05


def is_model_api(url: URL) -> bool:
    return url.raw_host in BASES and (url.raw_host != "openrouter.ai" or segments(url.raw_path)[:1] == ["api"])


def check(method: str, url: URL, body: Body) -> None:
    routes = INFERENCE if method == "POST" else ("/models",) if method == "GET" else ()
    if url.raw_path not in [BASES[url.raw_host or ""] + route for route in routes] or body.size > LARGEST:
        raise RefusedError("From a sandbox, only a model API's inference routes pass. No setting opens the others.")
    try:
        reaches_out = method == "POST" and _reaches_out(json.loads(body.start(LARGEST), object_pairs_hook=_no_twins))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise RefusedError("A request to a model API must be one plain JSON object.") from error
    if reaches_out:
        raise RefusedError(
            "Tools that the provider runs, remote MCP servers and URL sources never pass from a sandbox."
        )


def dollars(body: Body) -> float:
    """What a call counts as against the caps. Its reply is not read, so this errs on the high side."""
    return body.size / 3 * DOLLARS_A_TOKEN_IN + DOLLARS_A_REPLY


def _reaches_out(request: dict[str, Any]) -> bool:
    return (
        not RUN_BY_THE_PROVIDER.isdisjoint(request)
        or any(word in str([request.get("model"), request.get("models")]).lower() for word in BROWSING_MODELS)
        or any(tool.get("type", "custom") not in ("custom", "function") for tool in request.get("tools") or ())
        or any(
            not source.startswith("data:")
            for source in _sources([request.get("messages"), request.get("input"), request.get("system")])
        )
    )


def _sources(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _sources(each)
    elif isinstance(value, dict) and value.get("type") != "tool_use":  # a call's own arguments are fetched by nobody
        for name, each in value.items():
            yield from [each] if name in SOURCES and isinstance(each, str) else _sources(each)


def _no_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """We might read one of two equal keys, and the provider the other."""
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError("a key stands twice")
    return found
