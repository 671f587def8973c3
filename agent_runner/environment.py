"""What a command finds around it. It is the same under every kind of sandbox."""

import os
import sys

WORKSPACE, PROXY_PORT = "/workspace", 8792
PROXY = f"http://127.0.0.1:{PROXY_PORT}"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

ENVIRONMENT = {
    "HOME": WORKSPACE,
    "USER": "agent",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "PATH": f"{WORKSPACE}/.local/bin:{SYSTEM_PATH}:{os.path.dirname(sys.executable)}",  # noqa: PTH120
    "GIT_TERMINAL_PROMPT": "0",
    "http_proxy": PROXY,
    "https_proxy": PROXY,
    "no_proxy": "localhost,127.0.0.1",
}
