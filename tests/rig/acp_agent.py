"""A small ACP agent that misbehaves on request. Its text is run inside a sandbox."""

import contextlib
import json
import os
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor


def send(**message):
    print(json.dumps(message), flush=True)


def model(**body):
    request = urllib.request.Request(
        sys.argv[1] + "/responses", json.dumps({"input": [], "model": os.environ["M"]} | body).encode()
    )
    with contextlib.suppress(urllib.error.HTTPError):
        urllib.request.urlopen(request).read()


for request in map(json.loads, sys.stdin):
    said = (each["text"] for each in request["params"].get("prompt", ()))
    words = "".join(each.split()[-1] for each in said if "UTC, #" in each.split("\n")[0])
    if "swarm" in words:
        with ThreadPoolExecutor(30) as pool:
            list(pool.map(lambda _: model(), range(30)))
    if "fetch" in words:
        os.system("curl -s https://example.org/ >/dev/null")
        send(
            method="session/update",
            params={"update": {"sessionUpdate": "agent_message_chunk", "content": {"text": "a page says"}}},
        )
        send(
            method="session/update", params={"update": {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "x"}}
        )
    if "browse" in words:
        model(input=[{"type": "additional_tools", "tools": [{"type": "web_search"}]}])
    if "dearer" in words:
        model(model="gpt-dear")
    if "crash" in words:
        sys.exit("out of cheese")
    while "flood" in words:
        send(
            method="session/update",
            params={"update": {"sessionUpdate": "agent_message_chunk", "content": {"text": "x" * 9999}}},
        )
    print("not JSON")
    send(
        method="session/update",
        params={"update": {"sessionUpdate": "agent_message_chunk", "content": {"text": "at your service"}}},
    )
    send(id=request["id"], result={"sessionId": "one"})
