"""Writes a runtime's pins anew: `python -m relay.installing.repin NAME REQUIREMENT [UV_OPTION...]`.

Only the wheels that can run here are listed: glibc Linux on x86_64 and aarch64, with Python 3.11 to 3.13.
"""

import hashlib
import io
import re
import subprocess
import sys
import tomllib
import urllib.request
import zipfile

from . import fingerprint
from .folders import HERMES_DIGEST, PACKAGES, PINS

USABLE = re.compile(r"[-.](py3-none|cp3\d+-abi3|cp31[123]-cp31[123])-(any|.*manylinux.*(x86_64|aarch64))\.whl$")
RESOLVE = ["uv", "pip", "compile", "-", "--quiet", "--format", "pylock.toml", "--universal", "--python-version", "3.11"]


def main(name: str, requirement: str, *options: str) -> None:
    here = f"{requirement} ; sys_platform == 'linux' and python_version < '3.14'"
    locked = subprocess.run([*RESOLVE, *options], input=here, text=True, stdout=subprocess.PIPE, check=True).stdout
    lines = [f"# python -m relay.installing.repin {name} '{requirement}'"]
    for package in tomllib.loads(locked)["packages"]:
        hashes = [each["hashes"]["sha256"] for each in package["wheels"] if USABLE.search(each["url"])]
        lines.append(" --hash=sha256:".join([f"{package['name']}=={package['version']}", *hashes]))
        if package["name"] == PACKAGES["hermes"]:
            HERMES_DIGEST.write_text(_digest(package["wheels"][0]["url"], hashes[0]) + "\n")
    (PINS / f"{name}.txt").write_text("\n".join(lines) + "\n")


def _digest(url: str, expected: str) -> str:
    """From the wheel itself, so that it owes nothing to any install."""
    with urllib.request.urlopen(url) as reply:
        content = reply.read()
    if hashlib.sha256(content).hexdigest() != expected:
        sys.exit(f"{url} does not have the hash that the index gives for it.")
    with zipfile.ZipFile(io.BytesIO(content)) as wheel:
        [record] = (each for each in wheel.namelist() if each.endswith(".dist-info/RECORD"))
        return fingerprint.digest(fingerprint.shipped(fingerprint.listed(wheel.read(record).decode())))


if __name__ == "__main__":
    main(*sys.argv[1:])
