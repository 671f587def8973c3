"""`relayctl account mcp`. It needs no home folder, so it runs wherever the port can be reached."""

import asyncio
import os
import re
from typing import Any

from sidecar.errors import RefusedError, UnreachableError
from sidecar.hosts import parse_url

KEY, URL = "RELAYCTL_ACCOUNT_KEY", "RELAYCTL_ACCOUNT_URL"


def mcp() -> None:
    """Serve MCP on standard input and output. Set RELAYCTL_ACCOUNT_URL and RELAYCTL_ACCOUNT_KEY."""
    key, url = (os.environ.get(name, "").strip() for name in (KEY, URL))
    if not (re.fullmatch(r"[\w-]+", key, re.ASCII) and "://" in url):
        raise RefusedError(f"Set {URL} to http://127.0.0.1:PORT, and {KEY} to a key from `relayctl account key add`.")
    asyncio.run(_bridge(str(parse_url(url)).rstrip("/").removesuffix("/mcp") + "/mcp/", key))


async def _bridge(url: str, key: str) -> None:
    import httpx2
    from mcp import Client, types
    from mcp.client.streamable_http import streamable_http_client
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

    # No proxy from the environment: it would be handed the key.
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=None, trust_env=False) as http:
        try:
            if (probe := await http.get(url, timeout=30)).status_code in (401, 403, 404):
                raise RefusedError(f"{url} said HTTP {probe.status_code}. Check {KEY} and {URL}.")
        except httpx2.HTTPError as error:
            raise UnreachableError(f"{url} does not answer. Is the relay running, with RELAY_ACCOUNT_PORT?") from error
        transport = streamable_http_client(url, http_client=http, keep_open_on_network_error=True)
        async with Client(transport, cache=None) as client, stdio_server() as streams:

            async def list_tools(*_: object) -> types.ListToolsResult:
                return types.ListToolsResult(tools=(await client.list_tools()).tools)

            async def call_tool(_: object, asked: types.CallToolRequestParams) -> types.CallToolResult:
                result = await client.call_tool(asked.name, asked.arguments)
                return types.CallToolResult(content=result.content, is_error=result.is_error)

            handlers: dict[str, Any] = {"on_list_tools": list_tools, "on_call_tool": call_tool}
            server = Server("relayctl-telegram", instructions=client.instructions, **handlers)
            await server.run(streams[0], streams[1], server.create_initialization_options())
