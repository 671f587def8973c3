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
RUN_BY_THE_CALLER = {("custom", None), ("function", None), ("namespace", None), ("tool_search", "client")}
PROVIDERS_TOOLS = ("web_", "mcp", "code_execution", "code_interpreter", "file_search", "image_generation")
CONTENT, SCHEMAS = ("messages", "input", "system", "tools"), ("input_schema", "parameters")
BROWSING_MODELS = ("search", "research", ":online", "compound", "sonar")
LARGEST, DOLLARS_A_TOKEN_IN, DOLLARS_A_REPLY = 16 << 20, 5e-6, 0.05


def is_model_api(url: URL) -> bool:
    return url.raw_host in BASES and (url.raw_host != "openrouter.ai" or segments(url.raw_path)[:1] == ["api"])


def check(method: str, url: URL, body: Body) -> None:
    routes = INFERENCE if method == "POST" else ("/models",) if method == "GET" else ()
    if url.raw_path not in [BASES[url.raw_host or ""] + route for route in routes]:
        raise RefusedError("From a sandbox, only a model API's inference routes pass. No setting opens the others.")
    if method == "POST":
        checked(body.start(LARGEST + 1))


def checked(content: bytes) -> dict[str, Any]:
    try:
        if len(content) > LARGEST:
            raise ValueError("too large")
        reaches_out = _reaches_out(request := json.loads(content, object_pairs_hook=_no_twins))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise RefusedError(f"A request to a model must be one JSON object of at most {LARGEST >> 20} MiB.") from error
    if reaches_out:
        raise RefusedError(
            "Tools that the provider runs, remote MCP servers and URL sources never pass from a sandbox."
        )
    return dict(request)


def dollars(body: Body) -> float:
    """What a call counts as against the caps. Its reply is not read, so this errs on the high side."""
    return body.size / 3 * DOLLARS_A_TOKEN_IN + DOLLARS_A_REPLY


def _reaches_out(request: dict[str, Any]) -> bool:
    return (
        not RUN_BY_THE_PROVIDER.isdisjoint(request)
        or any(word in str([request.get("model"), request.get("models")]).lower() for word in BROWSING_MODELS)
        or any(map(_part_reaches_out, _parts({name: request.get(name) for name in CONTENT})))
    )


def _part_reaches_out(part: dict[str, Any]) -> bool:
    """Tools can be declared inside the conversation too."""
    tools = part.get("tools") or ()
    return (
        any((tool.get("type", "custom"), tool.get("execution")) not in RUN_BY_THE_CALLER for tool in tools)
        or ":" in str(part.get("file_data")).removeprefix("data:")  # base64 has no colon, and every URL has
        or str(part.get("type")).startswith(PROVIDERS_TOOLS)
        or any(isinstance(part[name], str) and not part[name].startswith("data:") for name in SOURCES & part.keys())
    )


def _parts(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for each in value:
            yield from _parts(each)
    elif isinstance(value, dict):
        yield value
        for name, each in value.items():
            arguments = (value.get("type"), name) == ("tool_use", "input")  # which nobody fetches
            if not arguments and name not in SCHEMAS and isinstance(each, list | dict):
                yield from _parts(each)


def _no_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """We might read one of two equal keys, and the provider the other."""
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError("a key stands twice")
    return found
