"""What a command finds around it. It is the same under every kind of sandbox."""

import os
import sys

# Under Seatbelt there are no namespaces, so these say where things really are.
PLACES = {
    name: os.environ[name] for name in ("SANDBOX_WORKSPACE", "SANDBOX_SHELF", "SANDBOX_SCRATCH") if name in os.environ
}
SCRATCH = PLACES.get("SANDBOX_SCRATCH", "")
WORKSPACE, HOST_FOLDERS, PROXY_PORT = PLACES.get("SANDBOX_WORKSPACE", "/workspace"), "/host", 8792
SHELF, SHELF_PREFIX = (
    PLACES.get("SANDBOX_SHELF", "/skills"),
    "shelf-",
)  # each workspace sees a second one there, read-only
RUNTIMES = "/opt/runtimes"  # a folder of packages for each outside runtime that is installed
JOBS, RUNTIME_STATE = ".jobs", ".runtimes"  # in the workspace
MOST_TASKS, MOST_MEMORY = 512, 1 << 30
PROXY = f"http://127.0.0.1:{PROXY_PORT}"
AUTHORITY = (
    f"{SCRATCH or '/dev/shm'}/relay-authority.pem"  # the gate ends TLS, and only sandboxes trust its certificates
)
MEMORY = f"{SCRATCH or '/dev/shm'}/MEMORY.md"  # a copy: what is written there goes nowhere
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
TRUST = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "NODE_EXTRA_CA_CERTS")

ENVIRONMENT = {
    "HOME": WORKSPACE,
    "MEMORY_FILE": MEMORY,
    "USER": "agent",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "PATH": f"{WORKSPACE}/.local/bin:{SYSTEM_PATH}:{os.path.dirname(sys.executable)}",  # noqa: PTH120
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_CONFIG_SYSTEM": f"{os.path.dirname(__file__)}/gitconfig",  # noqa: PTH120
    # What is installed goes into the workspace, which is kept. Caches do not, since they would fill it.
    "PIP_BREAK_SYSTEM_PACKAGES": "1",
    "PIP_NO_CACHE_DIR": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_prefix": f"{WORKSPACE}/.local",
    "npm_config_cache": "/tmp/npm",
    "npm_config_audit": "false",  # a POST, which would show a card
    "npm_config_fetch_retry_mintimeout": "200",  # else npm is silent for 70 s if the registry cannot be reached
    "npm_config_update_notifier": "false",
    "NODE_USE_ENV_PROXY": "1",
    **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), PROXY),
    **dict.fromkeys(("no_proxy", "NO_PROXY"), "localhost,127.0.0.1"),
    **dict.fromkeys(TRUST, AUTHORITY),
    **(PLACES | {"TMPDIR": SCRATCH} if SCRATCH else {}),
}
