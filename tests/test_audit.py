import json

import pytest

from relay.redaction.presidio import mask
from relay.redaction.redactor import Redactor
from relay.state import chain as chains
from relay.state.audit import Audit
from relay.state.chain import Chain
from relay.state.database import Database
from sidecar.errors import RefusedError

from .rig.world import eventually


@pytest.fixture
def log(home):
    database = Database(home)
    chain, audit = Chain(home, database, file_bytes=1000), Audit(database, Redactor())

    def add(count):
        for number in range(count):
            audit.record("action", 1, target=f"command {number}")
        chain.seal()

    return chain, add, home.root / "audit"


@pytest.mark.parametrize(
    "tamper",
    [
        lambda lines: [lines[0], lines[1].replace(b"command", b"comment"), *lines[2:]],
        lambda lines: lines[1:],
        lambda lines: lines[:-1],
        lambda lines: [lines[1], lines[0], *lines[2:]],
        lambda lines: [*lines, lines[-1]],
        lambda lines: [],
    ],
)
def test_any_change_shows(log, tamper):
    chain, add, folder = log
    add(4)
    assert chain.verify()[0] == 4
    (file := folder / "000001.jsonl").write_bytes(b"".join(tamper(file.read_bytes().splitlines(keepends=True))))
    with pytest.raises(RefusedError):
        chain.verify()


def test_it_rotates_and_stays_whole(log):
    chain, add, folder = log
    for _ in range(chains.MOST_FILES + 3):
        add(10)
    assert len(list(folder.glob("*.jsonl"))) == chains.MOST_FILES and chain.verify()[0] == 10 * chains.MOST_FILES


def test_a_crash_while_sealing_loses_and_repeats_nothing(log):
    chain, add, folder = log
    add(2)
    with (folder / "000001.jsonl").open("a") as file:
        file.write('{"id": 3, "at": "half a li')
    add(1)
    assert [json.loads(line)["id"] for _, line in chain.lines()] == [1, 2, 3] and chain.verify()[0] == 3


def test_personal_data_is_masked_and_ids_are_not():
    personal = "ann@example.org, 4111 1111 1111 1111, DE89370400440532013000, 536-22-8726, +44 20 7946 0958"
    assert mask(personal) == "[mail address], [card number], [IBAN], [social security number], [phone number]"
    for plain in ("user 2125550134 at 192.168.100.200", "2027-01-04 12:30:00", "a." * 50_000 + "@"):
        assert mask(plain) == plain


async def test_the_relay_seals_by_itself_and_the_log_can_be_searched(world):
    await world.start()
    await world.shell(user := world.new_user(), "echo ann@example.org")
    assert not any(
        "presidio" in each.path or "spacy" in each.path for each in world.running("-m", "relay")[0].memory_maps()
    )
    world.query("UPDATE audit SET at = at - 601")
    await world.restart()
    await eventually(lambda: not world.query("SELECT 1 FROM audit"))
    [found] = (await world.cli("audit", "search", "ECHO", "--person", user)).splitlines()
    assert 'target="echo [mail address]"' in found and "exit_code=0" in found
    assert json.loads(await world.cli("audit", "search", "--event", "verdict", "--json"))["verdict"] == "allow"
    assert "2 entries are whole" in await world.cli("audit", "verify")
