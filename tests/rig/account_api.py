"""For the tests of the account's files, REST and MCP."""

import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path

from telethon import functions, types

from .account import ALICE, NOW, make


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def attach(telegram, content, name, mime="text/plain"):
    """A message from Alice with this file."""
    fields = {"mime_type": mime, "size": len(content), "attributes": [types.DocumentAttributeFilename(name)]}
    telegram.script[functions.upload.GetFileRequest] = lambda asked: types.upload.File(
        types.storage.FileUnknown(), 0, content[asked.offset : asked.offset + asked.limit]
    )
    document = make(types.Document, id=1, date=NOW, dc_id=2, **fields)
    return telegram.add(ALICE, "", media=types.MessageMediaDocument(document=document))


def uploaded(telegram):
    return b"".join(each.bytes for each in telegram.got(functions.upload.SaveFilePartRequest))


async def fuzz(url, key, folder, *options):
    """Runs schemathesis with its default checks, and returns its report."""
    assert os.environ.get("TESTS_ISOLATED"), "it makes up URLs to fetch: run this through tests/rig/isolate"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", "--seed", "1", *options]
    command += ["--header", f"Authorization: Bearer {key}", "--no-color", "--no-shrink"]
    env = os.environ | {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzz_hooks.py"))}
    result = await asyncio.to_thread(subprocess.run, command, env=env, cwd=folder, capture_output=True, text=True)
    print(result.stdout)
    assert result.returncode == 0, result.stderr
    return result.stdout
