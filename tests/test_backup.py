"""The file itself, and a whole product brought back from it."""

import asyncio
import io
import os
import shutil
import tarfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.state.database import UNFINISHED_RESTORE, Database
from relay.upkeep import restoring, saving
from sidecar.backup import keys, parts, stream, tree
from sidecar.errors import RefusedError, SetupError
from sidecar.home import Home
from sidecar.sealed import SealedStore
from vault.keeper import WALLET, Keeper
from vault.wallet import Wallet
from vault.wallet_limits import DEFAULTS

from .rig.lived_in import PASSPHRASE, find_it_all, live_in
from .rig.world import ADMIN, eventually

KEY = keys.Key.new(PASSPHRASE)
HEADER = stream.new_header(KEY.wrapped)


def files(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and path.suffix != ".lock"}


@pytest.fixture
def small(home):
    Database(home).close()
    (home.folder("workspaces", "user-1") / "note").write_text("old")
    return home


def restored(source, target):
    restoring.stage(target, io.BytesIO(b"".join(saving.whole(source, PASSPHRASE))), PASSPHRASE)
    return restoring.commit(target)


async def test_a_scheduled_backup_taken_while_running_restores_whole_with_its_passphrase_alone(world, service):
    await world.start(vault_key="a key from a variable", totp_key="and another")
    await world.claim()
    code, folder = await live_in(world, service), world.scratch / "copies"
    folder.mkdir()
    for year in (2001, 2002):
        (folder / f"scheduled-{year}.relaybackup").touch()
    await world.cli("backup", "schedule", "--folder", folder, "--keep", 2, stdin=PASSPHRASE)
    await eventually(lambda: not (folder / "scheduled-2001.relaybackup").exists(), 90)
    _, backup = sorted(folder.iterdir())
    assert PASSPHRASE.encode() not in world.stored()
    assert "is running" in await world.cli("restore", backup, "--replace", stdin=PASSPHRASE, fails=True)

    world.kill()
    shutil.rmtree(world.home)
    for name in ("TELEGRAM_BOT_TOKEN", "ANTHROPIC_API_KEY", "RELAY_VAULT_KEY", "RELAY_TOTP_KEY", "RELAY_ALLOWED_USERS"):
        del world.env[name]
    await world.cli("restore", backup := backup.rename(world.scratch / "backup"), stdin=PASSPHRASE)
    shutil.rmtree(folder)
    await world.start()
    await find_it_all(world, service, code)
    await world.hears(ADMIN, "The scheduled backup failed")


async def test_a_wrong_passphrase_or_a_damaged_file_changes_nothing_and_what_is_replaced_is_kept(world):
    Database(home := Home(world.home)).close()
    (note := home.folder("workspaces", "user-1") / "note").write_text("old")
    await world.cli("backup", "--to", backup := world.scratch / "backup", stdin=PASSPHRASE)
    (cut := world.scratch / "cut").write_bytes(backup.read_bytes()[:-20])
    note.write_text("new")
    before = files(world.home)
    assert "--replace" in await world.cli("restore", backup, stdin=PASSPHRASE, fails=True)
    assert "passphrase is wrong" in await world.cli("restore", backup, "--replace", stdin="other", fails=True)
    assert "cut short" in await world.cli("restore", cut, "--replace", stdin=PASSPHRASE, fails=True)
    assert files(world.home) == before
    await world.cli("restore", backup, "--replace", stdin=PASSPHRASE)
    assert [each.read_text() for each in (note, *world.home.glob("upkeep/replaced-*/*/user-1/note"))] == ["old", "new"]


@given(st.lists(st.binary(min_size=1, max_size=9), min_size=2, max_size=5), st.data())
def test_a_part_that_is_cut_altered_or_reordered_is_refused(records, data):
    pieces = list(stream.seal(KEY.pin("vault"), HEADER, records))
    whole = b"".join(pieces)
    assert list(stream.unseal(KEY, "vault", HEADER, io.BytesIO(whole))) == records
    at, gone = data.draw(st.integers(0, len(whole) - 1)), data.draw(st.integers(1, len(records)))
    for damaged in (
        whole[:at],
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :],
        b"".join(pieces[:gone] + pieces[gone + 1 :]),
        b"".join([pieces[0], pieces[2], pieces[1], *pieces[3:]]),
    ):
        with pytest.raises(RefusedError, match="damaged"):
            list(stream.unseal(KEY, "vault", HEADER, io.BytesIO(damaged)))


def test_a_service_seals_only_to_its_own_pin_and_no_other_can_make_its_part(home):
    with pytest.raises(RefusedError, match="no backup key"):
        parts.as_text(home, "vault", HEADER)
    KEY.pin("vault").keep(home)
    with pytest.raises(RefusedError, match="another backup key"):
        parts.as_text(home, "vault", stream.new_header("00"))
    forged = keys.Pin(**vars(KEY.pin("relay")) | {"service": "vault"})
    for pin, header in ((forged, HEADER), (KEY.pin("vault"), stream.new_header(KEY.wrapped))):
        with pytest.raises(RefusedError, match="damaged"):
            list(stream.unseal(KEY, "vault", HEADER, io.BytesIO(b"".join(stream.seal(pin, header, [b"x"])))))


def test_an_odd_workspace_travels_in_flat_memory_and_no_link_is_followed(small, tmp_path_factory, capsys):
    workspace, outside = small.root / "workspaces/user-1", tmp_path_factory.mktemp("outside")
    (outside / "private").write_text("private")
    (workspace / "link").symlink_to(outside)
    os.mkfifo(workspace / "pipe")
    (workspace / os.fsdecode(b"\xff\n-wal")).write_text("SQLite format 3, but not really")
    (workspace / ("d/" * 120)).mkdir(parents=True)
    with (workspace / "sparse").open("wb") as file:
        file.seek(1 << 40)
        file.write(bytes(range(256)) * (1 << 17))
    (workspace / "sparse").chmod(0o4755)
    tracemalloc.start()
    tree.unpack(tree.pack(small.root, ["workspaces"]), new := tmp_path_factory.mktemp("new"), ["workspaces"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    copy = new / "workspaces/user-1"
    assert peak < 8 << 20 and "too deep" in capsys.readouterr().err
    assert {each.name for each in copy.iterdir()} == {each.name for each in workspace.iterdir()} - {"pipe"}
    assert (copy / "link").readlink() == outside
    found = (copy / "sparse").stat()
    assert (found.st_size, found.st_mode & 0o7777) == ((1 << 40) + (32 << 20), 0o755)


@pytest.mark.parametrize("path", ["vault/store.json", "workspaces/../x", "workspaces/a/link/x", "{outside}/x"])
def test_a_part_writes_nothing_outside_its_own_folders(tmp_path, path):
    (outside := tmp_path / "outside").mkdir()
    records = [
        tree.entry("folder", "workspaces/a"),
        tree.entry("link", "workspaces/a/link", target=str(outside)),
        tree.entry("file", path.format(outside=outside), size=0, changed=0),
    ]
    with pytest.raises(RefusedError, match="outside its own folders"):
        tree.unpack(iter(records), tmp_path, ["workspaces"])
    assert not files(tmp_path)


def test_a_restored_wallet_has_nothing_left_to_spend_that_day(small, tmp_path_factory):
    with SealedStore(small, "vault").edit() as entries:
        entries[WALLET] = {"address": "", "testnet": True, "sealer": "", "limits": DEFAULTS}
    restored(small, new := Home(tmp_path_factory.mktemp("new")))
    old, now = (Wallet(Keeper.open(each)).describe() for each in (small, new))
    assert (old["limits"]["TON"]["left"], now["limits"]["TON"]["left"], now["unsettled"]) == (5 * 10**9, 0, [])


def test_nothing_starts_on_half_a_restore(small):
    (small.root / UNFINISHED_RESTORE).touch()
    with pytest.raises(SetupError, match="cut short"):
        Database(small)
    restored(small, small)
    Database(small).close()


def unpack_home(commit, root):
    with tarfile.open(Path(__file__).with_name("fixtures") / f"homes/{commit}.tar.xz") as tar:
        tar.extractall(root, filter="data")


async def test_the_first_commits_home_is_copied_and_migrated_and_starts_whole(world):
    await asyncio.to_thread(unpack_home, "33b5b37", world.home)
    before = world.query("SELECT role, content FROM entries")
    world.telegram.restart_ids(600_000)  # after those that it has seen
    await world.start()
    assert world.query("SELECT role, content FROM entries") == before
    assert (world.home / "relay/before-migrating-0001.db").exists()
    await world.exchange(ADMIN, "/auth setup", "already enrolled")
    assert "Kiel" in str((await world.converse(ADMIN)).requests[0]["messages"])
    assert await world.shell(ADMIN, "cat old.txt") == "kept"
    assert Keeper.open(Home(world.home)).get("api.example.org", "admin").secret == "an-old-secret"


@pytest.mark.parametrize("commit", ["33b5b37", "765272e", "83244f7"])
def test_an_earlier_home_gets_exactly_todays_tables_and_a_bounded_number_of_copies(home, tmp_path_factory, commit):
    def shape(database):
        return sorted(database.connection.exec_driver_sql("SELECT name, sql FROM sqlite_master WHERE sql > ''").all())

    unpack_home(commit, home.root)
    for number in range(4):
        (home.root / f"relay/before-migrating-0000{number}.db").touch()
    assert shape(database := Database(home)) == shape(Database(Home(tmp_path_factory.mktemp("fresh"))))
    assert database.connection.exec_driver_sql("SELECT count(*) FROM memories WHERE text LIKE '%Kiel%'").scalar() == 1
    *_, copy = copies = sorted(home.root.glob("relay/before-*"))
    assert len(copies) == 3 and b"Kiel" in copy.read_bytes() and b"memories" not in copy.read_bytes()
