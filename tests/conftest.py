import os
import tempfile
from collections import Counter
from pathlib import Path

import hypothesis
import pytest

from sidecar.home import Home

from .rig.internet import enter_own_network, open_internet
from .rig.service import Service
from .rig.world import open_world, serving

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
hypothesis.settings.load_profile("seeded")
SLOW_FILES = ("test_power_cuts", "test_runtimes", "test_backup", "test_a_week")


def pytest_collection_modifyitems(config, items):
    """For the workers: the slow files first, then the largest, so that no core idles at the end."""
    if hasattr(config, "workerinput"):
        sizes = Counter(each.path for each in items)
        items.sort(key=lambda each: (each.path.stem not in SLOW_FILES, -sizes[each.path], each.path))


@pytest.fixture(scope="session", autouse=True)
def own_network():
    """Under `tests/rig/isolate`, each worker gets a network of its own, with only loopback in it."""
    if os.environ.get("TESTS_ISOLATED"):
        enter_own_network()


@pytest.fixture(scope="module")
async def internet(relay_unstarted):
    async with open_internet(relay_unstarted) as internet:
        yield internet


@pytest.fixture(scope="module")
async def relay_unstarted():
    async with open_world() as world:
        yield world


@pytest.fixture(scope="module")
async def online(relay_unstarted, internet):
    """One claimed relay for a whole file, whose vault reaches the stand-in internet."""
    await relay_unstarted.start(user_messages_per_minute=600)
    await relay_unstarted.claim()
    return relay_unstarted


@pytest.fixture
async def world():
    """Not started yet."""
    async with open_world() as world:
        yield world


@pytest.fixture
async def claimed(world):
    await world.start()
    await world.claim()
    return world


@pytest.fixture(scope="module")
async def relay():
    """One claimed relay with default settings for a whole file. Each test brings new users."""
    async with open_world() as world:
        await world.start()
        await world.claim()
        yield world


@pytest.fixture
async def service():
    service = Service()
    async with serving(service.app) as service.url:
        yield service


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    return Home(tmp_path)


@pytest.fixture(scope="module")
async def account_sidecar():
    from .rig.account import open_sidecar

    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(prefix="relay-") as folder:
        async with open_sidecar(Path(folder), patch) as sidecar:
            yield sidecar


@pytest.fixture
def account(account_sidecar):
    """One account's sidecar for a whole file. Each test starts with no messages and no script."""
    account_sidecar.telegram.reset()
    return account_sidecar


@pytest.fixture(scope="module")
async def ton_sidecar():
    from .rig.ton import open_sidecar

    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(prefix="relay-") as folder:
        async with open_sidecar(Path(folder), patch) as sidecar:
            yield sidecar


@pytest.fixture
def wallet(ton_sidecar):
    """One TON sidecar for a whole file. Each test starts with an empty chain, and 100 TON in the wallet."""
    return ton_sidecar.reset()
