"""Commands that take too much, and what the model must be told."""

HOGS = {
    "fork bomb": ("bomb() { bomb | bomb & }; bomb 2>&-; sleep 20 2>&-; read -t 20 <> <(:)", "512 processes"),
    "memory": (
        "python3 -c 'import time; held = [b\"x\" * 2**24 for _ in range(80)]; time.sleep(20)'",
        "1024 MiB of memory",
    ),
    "one large file": ("cat /dev/zero > fill", "workspace is full"),
    "many files": ("for n in $(seq 200); do head -c 20M /dev/zero > fill$n; done", "too much disk"),
}
