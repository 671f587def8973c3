import json
from concurrent.futures import ThreadPoolExecutor

import keyring
import pytest

from sidecar.errors import SetupError
from sidecar.sealed import SealedStore


def filled(home):
    with (store := SealedStore(home, "vault")).edit() as entries:
        entries.update({"a.example admin": "secret of a", "b.example admin": "secret of b"})
    return store.path


def test_a_generated_key_is_private_and_apart_from_the_data(home):
    path, key = filled(home), home.root / "keys/vault/master.key"
    assert b"secret" not in path.read_bytes() and key.read_bytes() not in path.read_bytes()
    assert key.stat().st_mode & 0o077 == path.stat().st_mode & 0o077 == 0
    assert SealedStore(home, "vault").entries()["a.example admin"] == "secret of a"


def test_the_same_key_opens_it_from_a_variable_a_file_or_the_keyring(home, monkeypatch):
    monkeypatch.setenv("RELAY_VAULT_KEY", "a passphrase")
    filled(home)
    monkeypatch.delenv("RELAY_VAULT_KEY")
    (home.root / "key.txt").write_bytes(b"\xef\xbb\xbfa passphrase\r\n")
    monkeypatch.setenv("RELAY_VAULT_KEY_FILE", str(home.root / "key.txt"))
    assert SealedStore(home, "vault").entries()
    monkeypatch.delenv("RELAY_VAULT_KEY_FILE")
    monkeypatch.setattr(keyring, "get_password", lambda *name: {("relayctl", "vault"): "a passphrase"}[name])
    assert SealedStore(home, "vault").entries()
    assert not (home.root / "keys/vault/master.key").exists()


def swapped(content):
    stored = json.loads(content)
    stored["entries"]["a.example admin"] = stored["entries"]["b.example admin"]
    return json.dumps(stored).encode()


@pytest.mark.parametrize("damage", [swapped, lambda content: content[:-40], lambda _: b"", lambda _: b"[]"])
def test_a_damaged_store_or_a_moved_entry_stops_it_and_is_left_alone(home, damage):
    path = filled(home)
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(SetupError, match="damaged"):
        SealedStore(home, "vault")
    assert path.read_bytes() == damaged


def test_a_wrong_or_missing_key_overwrites_nothing(home, monkeypatch):
    before = filled(home).read_bytes()
    (home.root / "keys/vault/master.key").unlink()
    with pytest.raises(SetupError, match="missing"):
        SealedStore(home, "vault")
    monkeypatch.setenv("RELAY_VAULT_KEY", "another")
    with pytest.raises(SetupError, match="wrong"):
        SealedStore(home, "vault")
    assert (home.root / "vault/store.json").read_bytes() == before
    assert not (home.root / "keys/vault/master.key").exists()


def test_writers_at_the_same_time_lose_nothing(home):
    def add(number):
        with SealedStore(home, "vault").edit() as entries:
            entries[str(number)] = number

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(8)))
    assert len(SealedStore(home, "vault").entries()) == 8


def test_a_rotation_that_is_cut_short_at_any_point_leaves_the_store_readable(home, monkeypatch):
    def power_cut(*_):
        raise KeyboardInterrupt

    filled(home)
    for step in ("sidecar.sealed.replace_file", "sidecar.master_key.adopt_proposed", "sidecar.sealed.replace_file"):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(step, power_cut)
            SealedStore(home, "vault").rotate()
        assert len(SealedStore(home, "vault").entries()) == 2


def test_after_a_rotation_only_the_new_key_opens_it(home, monkeypatch):
    monkeypatch.setenv("RELAY_VAULT_KEY", "the old key")
    filled(home)
    SealedStore(home, "vault").rotate(b"the new key")
    with pytest.raises(SetupError, match="wrong"):
        SealedStore(home, "vault")
    monkeypatch.setenv("RELAY_VAULT_KEY", "the new key")
    assert len(SealedStore(home, "vault").entries()) == 2
