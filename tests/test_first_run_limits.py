"""What the relay can and cannot get from the vault's `manage` socket, and from the first-run window."""

import time

import pytest

from sidecar import first_run
from sidecar.errors import RefusedError
from sidecar.first_run import NEW_STORE, Window
from sidecar.sealed import SealedStore
from vault import first_run as vaults
from vault import presets, wallet_setup
from vault.credential import Credential, Kind
from vault.keeper import Keeper
from vault.manage import Manage


def test_a_store_from_before_has_no_window(home):
    SealedStore(home, "totp")
    assert not Window(SealedStore(home, "totp", NEW_STORE)).is_open()


@pytest.mark.parametrize("seconds", [first_run.SECONDS + 1, -60])
def test_a_window_outlives_a_restart_but_not_its_hour_whatever_the_clock_does_then(home, monkeypatch, seconds):
    def started():
        return Window(SealedStore(home, "totp", NEW_STORE))

    assert started().is_open() and started().is_open()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time: now() + seconds)
        assert not started().is_open()
    assert not started().is_open()


def test_the_window_shows_no_words_of_a_wallet_that_the_host_made(home):
    offered = vaults.operations(keeper := Keeper.open(home))
    wallet_setup.install(keeper, None, True, "sealer")
    with pytest.raises(RefusedError, match="a wallet already"):
        offered["make_wallet"](phrase=None, testnet=True, sealer="another")
    assert offered["wallet"]() is None


@pytest.mark.parametrize(
    "host",
    [
        "http://a.example",
        "a.example:8443",
        "a.example/x",
        "10.0.0.1",
        "0x7f.1",
        "[::1]",
        "nas",
        "local",
        "homeassistant",
    ],
)
def test_manage_adds_nothing_but_a_public_name(home, host):
    with pytest.raises(RefusedError, match="on the host"):
        Manage(keeper := Keeper.open(home)).add(host, "a secret")
    assert not keeper.credentials()


def test_manage_keeps_a_presets_grave_paths_and_changes_no_entry(home):
    manage = Manage(keeper := Keeper.open(home))
    assert manage.add("API.GitHub.com.", "a secret", "query", "key") == ["api.github.com"]
    with pytest.raises(RefusedError, match="already"):
        manage.add("github", "another secret")
    [held] = keeper.credentials().values()
    assert (held.secret, held.kind, held.grave) == ("a secret", Kind.BEARER, presets.GITHUB_GRAVE)
    manage.remove("github")
    assert not keeper.credentials()


def test_manage_removes_only_a_persons_credential(home):
    (keeper := Keeper.open(home)).add(Credential(host="a.example", owner="login", kind=Kind.BEARER, secret="a secret"))
    with pytest.raises(RefusedError, match="Only a person's"):
        Manage(keeper).remove("a.example", "login")
