"""`relayctl upgrade`."""

from typing import Annotated

import typer

from relay.upkeep import running
from relay.upkeep.upgrading import Upgrade
from sidecar.home import Home

from .passphrase import PassphraseFile, read_passphrase

BUSY = ("upgrading.lock", "Another upgrade or rollback is under way. Wait for it.")


def upgrade(
    version: Annotated[str, typer.Option(help="By default, the newest.")] = "",
    source: Annotated[str, typer.Option("--from", help="A wheel, its URL or a folder. Not for a checkout.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be done.")] = False,
    passphrase_file: PassphraseFile = None,
) -> None:
    """Back up, install a newer release, migrate and check it. If that fails, go back."""
    with running.alone(home := Home.from_environment(), *BUSY):
        if not (record := (work := Upgrade(home)).plan(version, source)):
            print("Nothing to do: what is installed is at least as new. `relayctl rollback` goes back.")
            return
        verb = "Finishing the upgrade" if record is work.last else "Upgrading"
        print(f"{verb} from {record.former} to {record.target}, with a backup in {work.backup}.")
        if dry_run:
            print("This was a dry run, so nothing was changed.")
            return
        running.borrow_variables(home)
        work.forward(record, read_passphrase(passphrase_file, new=True))
    print("Upgraded." if record.was_running else "Upgraded. It was not running, so it was not started.")
