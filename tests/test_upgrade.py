"""With the relay stopped, which is quick. tests/long upgrades a running one, natively and under Compose."""

import shutil

from relay.state.database import Database
from sidecar.home import Home

from .rig.compose import ROOT
from .rig.lived_in import PASSPHRASE, one_more_migration, release


async def test_an_upgrade_migrates_and_one_that_fails_leaves_the_code_and_the_data_as_they_were(world):
    checkout, novelty = world.scratch / "checkout", "SELECT 1 FROM sqlite_master WHERE name = 'novelty'"
    for package in ("relay", "sidecar"):
        shutil.copytree(ROOT / package, checkout / package)
    shutil.copy(ROOT / ".gitignore", checkout)
    world.env |= {"PYTHONPATH": f"{checkout}:{ROOT}", "RELAYCTL_PASSPHRASE": PASSPHRASE}
    Database(Home(world.home)).close()
    release(checkout, "v9.0.0", migration := one_more_migration(checkout))
    release(checkout, "v10.0.0", migration | {"relay/upkeep/check.py": "\nsys.exit('It migrated, and then broke.')"})

    assert "from main to v10.0.0" in await world.cli("upgrade", "--dry-run")
    assert "and then broke" in await world.cli("upgrade", fails=True)
    assert not world.query(novelty) and "refs/heads/main" in (checkout / ".git/HEAD").read_text()
    await world.cli("upgrade", "--version", "9.0.0")
    assert world.query(novelty)
