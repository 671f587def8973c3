"""The workspace as a gzipped tar, in lines of JSON. It follows no link."""

import base64
import json
import sys
import tarfile
from types import SimpleNamespace
from typing import Any

from .environment import WORKSPACE

if __name__ == "__main__":
    lines: Any = SimpleNamespace(write=lambda data: print(json.dumps({"data": base64.b64encode(data).decode()})))
    with tarfile.open(fileobj=lines, mode="w|gz") as tar:
        tar.add(WORKSPACE, ".", filter=lambda each: None if each.name == "./.undo" else each)
    print("{}", flush=True)
    sys.stdin.read()  # until all of it has been taken
