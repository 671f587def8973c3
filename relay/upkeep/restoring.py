"""A restore has two steps. `stage` opens the whole backup into a folder of its own, and `commit` moves that in.

Under Compose both run as root in a container that mounts every volume where it would lie natively.
"""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import IO, Any

import tomlkit

from relay.state.database import UNFINISHED_RESTORE, Database
from sidecar.backup import parts, stream, tree
from sidecar.backup.keys import Key
from sidecar.errors import RefusedError
from sidecar.files import replace_file
from sidecar.home import Home
from sidecar.sealed import SealedStore
from vault.credential import model_credential
from vault.keeper import WALLET, Keeper
from vault.wallet import LEDGER

STORES = [name for names in parts.STORES.values() for name in names]
FOLDERS = ["relay", "audit", "agent", "launcher", "account", "ton", *STORES, *(f"keys/{name}" for name in STORES)]
STAGED, SERVICE_USER = "upkeep/staged", 1000


def under_compose() -> bool:
    return os.environ.get("RELAY_SANDBOX") == "docker"


def holds_state(home: Home) -> bool:
    return bool(_held(home))


def stage(home: Home, source: IO[bytes], passphrase: str) -> int:
    """Returns when the backup was made."""
    header, made_at, wrapped = stream.read_header(source)
    key = Key.unwrap(wrapped, passphrase)
    discard(home)
    new = Home(home.folder(*STAGED.split("/")).resolve())
    try:
        variables: dict[str, str] = {}
        for name, roots in parts.ROOTS.items():
            values = tree.unpack(stream.unseal(key, name, header, source), new.root, roots)
            variables |= {each: value for each, value in values["variables"].items() if _is_wanted(name, each)}
            for store in values.keys() & parts.STORES[name]:
                with SealedStore(new, store).edit() as entries:
                    entries.update(values[store])
        if source.read(1):
            raise RefusedError(stream.DAMAGED)
        _keep_variables(new, variables)
        _spend_the_days_limits(new)
        Database(new).close()  # one from a newer relayctl is refused now, and an older one migrated
    except BaseException:
        discard(home)
        raise
    return made_at


def discard(home: Home) -> None:
    shutil.rmtree(home.root / STAGED, ignore_errors=True)


def commit(home: Home) -> Path | None:
    """Returns where the former state now lies. If this is cut short, nothing starts until it is done again."""
    new, kept = Home(home.root / STAGED), home.root / f"upkeep/replaced-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    if not (new.root / "relay/relay.db").exists():
        raise RefusedError("No backup is staged. Run `relayctl restore FILE`.")
    replace_file(home.root / UNFINISHED_RESTORE, b"")
    _move(_held(home), home.root, kept)
    if under_compose():
        _hand_over(new, home)
    _move(_held(new), new.root, home.root)
    if under_compose():
        for folder in (*FOLDERS, "keys", "backups", *_workspaces(home)):
            if folder not in ("agent", "launcher") and (home.root / folder).exists():
                os.chown(home.root / folder, SERVICE_USER, SERVICE_USER)
    os.sync()
    (home.root / UNFINISHED_RESTORE).unlink()
    discard(home)
    return kept if kept.exists() else None


def _workspaces(home: Home) -> list[str]:
    return [f"workspaces/{each.name}" for each in home.root.glob("workspaces/*") if not each.is_symlink()]


def _held(home: Home) -> list[Path]:
    """What lies in each folder, since the folder itself may be a volume."""
    found = [path for folder in (*FOLDERS, *_workspaces(home)) for path in (home.root / folder).glob("*")]
    staying = [home.root / each for each in (*tree.CACHES, "agent/.keep")]
    return [path for path in (*found, *home.root.glob("config.toml")) if path not in staying]


def _move(paths: list[Path], source: Path, target: Path) -> None:
    for path in paths:
        folder = Home(target).folder(*path.parent.relative_to(source).parts)
        try:
            path.rename(folder / path.name)
        except OSError:  # another disk, or a read-only folder. Unlike shutil, mv takes a pipe or any depth
            if (moved := subprocess.run(["mv", "--", path, folder], capture_output=True, text=True)).returncode:
                raise RefusedError(f"The restore stopped: {moved.stderr.strip()}. Mend that, and repeat it.") from None


def _hand_over(new: Home, home: Home) -> None:
    """The launcher is root, the agent folder stays its owner's, and the relay must be able to read it."""
    prompts, agent = new.folder("agent"), home.folder("agent").stat()
    subprocess.run(["chown", "-hR", f"{SERVICE_USER}:{SERVICE_USER}", new.root], check=True)
    subprocess.run(["chown", "-hR", "0:0", new.folder("launcher")], check=True)
    subprocess.run(["chown", "-hR", f"{agent.st_uid}:{agent.st_gid}", prompts], check=True)
    subprocess.run(["chmod", "-R", "a+rX", prompts], check=True)


def _is_wanted(service: str, variable: str) -> bool:
    """One that is set here too stays in the environment alone. No part speaks for another service."""
    own = variable in parts.VARIABLES.get(service, ()) or (service == "relay" and variable.startswith("RELAY_"))
    return own and not os.environ.get(variable, "").strip()


def _keep_variables(new: Home, variables: dict[str, str]) -> None:
    if token := variables.get("TELEGRAM_BOT_TOKEN"):
        with SealedStore(new, "bot").edit() as entries:
            entries["TELEGRAM_BOT_TOKEN"] = token
    if secret := variables.get("ANTHROPIC_API_KEY"):
        keeper, key = Keeper(SealedStore(new, "vault")), model_credential(secret)
        if key.name not in keeper.credentials():
            keeper.add(Keeper(keeper.store, key, variables.get("ANTHROPIC_BASE_URL", "")).model_key())
    settings: dict[str, Any] = {name[6:].lower(): text for name, text in variables.items() if name[:6] == "RELAY_"}
    if settings := {name: text for name, text in settings.items() if (name, text) != ("profile", "test")}:
        path = new.root / "config.toml"
        document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
        document.update({name: _as_setting(text) for name, text in settings.items()})
        path.write_text(tomlkit.dumps(document))


def _as_setting(text: str) -> Any:
    try:
        return json.loads(text) if text[0] in "[{" else text
    except ValueError:
        return text


def _spend_the_days_limits(new: Home) -> None:
    """The ledger lacks what was signed after the backup, so the worst is assumed."""
    with SealedStore(new, "vault").edit() as entries:
        if wallet := entries.get(WALLET):
            costs = {asset: limit["day"] for asset, limit in wallet["limits"].items()}
            spent = {"at": time.time(), "costs": costs, "outcome": {"state": "restored"}}
            entries.setdefault(LEDGER, {})["restore"] = spent
