"""Shows that the Hermes which runs is upstream's, and signs what was found."""

import json
import shlex
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from agent_runner.environment import RUNTIMES
from relay.installing import fingerprint, folders
from relay.settings import Settings
from sidecar.errors import RefusedError
from sidecar.files import replace_file
from sidecar.home import Home

from . import inside
from .stage import open_own_stage
from .trial import Finding
from .wire import Json
from .workflows import Workflows

BEFORE = "The installed files are those of the pinned upstream wheel, and nothing is added."
AFTER = "The run changed none of them."


async def prove() -> Json:
    settings = Settings.load(home := Home.from_environment())
    await inside.need_installed("hermes", home, settings)
    before = await _measure(home, settings, "thorough")
    findings = [_finding("before", BEFORE, _faults(before))]
    if findings[0].state == "holds":  # what has been tampered with is not started
        async with open_own_stage("hermes") as stage:
            findings.append(await Workflows(stage).attempt("chat"))
        changed = (await _measure(home, settings, "quick"))["folder"] != before["folder"]
        findings.append(_finding("after", AFTER, ["The folder's digest differs."] * changed))
    result = {
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
        "version": folders.versions(before["packages"]).get("hermes-agent"),
        **{name: before[name] for name in ("wheel", "folder", "files")},
        "checks": [vars(each) for each in findings],
    }
    key = _key(home)
    return result | {"key": public_key(home), "signature": key.sign(_canonical(result)).hex()}


def findings_of(document: bytes, key: str) -> list[Finding]:
    """The key that the document names is not believed: anyone can sign with a key of their own."""
    try:
        signed, trusted = json.loads(document), Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
        result = {name: value for name, value in signed.items() if name not in ("key", "signature")}
        trusted.verify(bytes.fromhex(signed["signature"]), _canonical(result))
    except InvalidSignature:
        return [_finding("signature", "The proof is signed by that key.", ["It was changed, or another signed it."])]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise RefusedError("Give what `relayctl hermes prove --json` printed, and a key of 64 hex digits.") from error
    signature = _finding("signature", f"The proof of {result['at']} is signed by that key.", [])
    return [signature, *(Finding(**each) for each in result["checks"])]


def public_key(home: Home) -> str:
    return _key(home).public_key().public_bytes_raw().hex()


async def _measure(home: Home, settings: Settings, depth: str) -> Any:
    """On the Python that runs Hermes, since that decides which compiled files count."""
    python = "python3" if settings.in_containers else str(Path(sys.executable).resolve())
    command = [python, "-I", "-S", "-c", Path(fingerprint.__file__).read_text(), f"{RUNTIMES}/hermes", depth]
    return json.loads(await inside.output_of(shlex.join(command), home, settings))


def _faults(measured: Json) -> list[str]:
    unpinned = sorted(dict(folders.versions(measured["packages"]).items() ^ folders.pinned("hermes").items()))
    relisted = measured["wheel"] != folders.HERMES_DIGEST.read_text().strip()
    lists = ["Its list of files is not the pinned wheel's"] * relisted
    return [*lists, *(f"{name} (not as pinned)" for name in unpinned), *measured["faults"]]


def _finding(name: str, promise: str, faults: list[str]) -> Finding:
    return Finding(name, promise, "broken" if faults else "holds", "; ".join(faults))


def _key(home: Home) -> Ed25519PrivateKey:
    if not (path := home.folder("relay") / "proof.key").exists():
        replace_file(path, Ed25519PrivateKey.generate().private_bytes_raw())
    return Ed25519PrivateKey.from_private_bytes(path.read_bytes())


def _canonical(result: Json) -> bytes:
    return json.dumps(result, sort_keys=True, separators=(",", ":")).encode()
