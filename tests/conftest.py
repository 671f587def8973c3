import hypothesis
import pytest

from sidecar.home import Home

from .rig.service import Service
from .rig.world import open_world, serving

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
hypothesis.settings.load_profile("seeded")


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
