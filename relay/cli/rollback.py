"""`relayctl rollback`."""

from relay.upkeep import running
from relay.upkeep.upgrading import BEGUN, DONE, Upgrade
from sidecar.backup import stream
from sidecar.backup.keys import Key
from sidecar.errors import RefusedError
from sidecar.home import Home

from .passphrase import PassphraseFile, read_passphrase
from .upgrade import BUSY


def rollback(passphrase_file: PassphraseFile = None) -> None:
    """Go back to the code and the data from before the last upgrade. Newer data is set aside."""
    with running.alone(home := Home.from_environment(), *BUSY):
        if not (record := (work := Upgrade(home)).last):
            raise RefusedError("There is no upgrade to go back from. `relayctl restore` brings back a backup.")
        passphrase = ""
        if record.step != BEGUN:
            if not work.backup.exists():
                raise RefusedError(f"{work.backup} is gone. Put it back, or there is no data to go back to.")
            with work.backup.open("rb") as file:  # a wrong passphrase must show before anything changes
                Key.unwrap(stream.read_header(file)[2], passphrase := read_passphrase(passphrase_file))
        if record.step == DONE:
            record.was_running, record.unit = running.is_running(home), running.unit(home)
        running.borrow_variables(home)
        work.back(record, passphrase)
    print(f"Back at {record.former}.")
