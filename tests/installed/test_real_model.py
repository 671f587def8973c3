"""A real model, served by llama.cpp, holds one conversation through the whole product in all three formats.

It is tiny, so this checks the wire formats and not its wit. There is no Anthropic key.
"""

import contextlib
import json
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from relay.identity import Chat, Person, Turn
from relay.model.models import Models
from relay.settings import Settings
from relay.state.database import Database
from sidecar.home import Home
from sidecar.tiers import Tier

from ..rig.world import ADMIN, eventually

ROOT = Path(__file__).parents[2]
WEIGHTS = ROOT / ".tools/smollm2-135m-instruct-q8.gguf"
FORMATS = ("chat", "responses", "messages")
CAPITALS = {
    "France": "Paris",
    "Italy": "Rome",
    "Japan": "Tokyo",
    "Germany": "Berlin",
    "Spain": "Madrid",
    "Russia": "Moscow",
}
SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"enum": ["allow", "block"]}},
    "required": ["verdict"],
    "additionalProperties": False,
}

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def weights():
    if not WEIGHTS.exists():
        WEIGHTS.parent.mkdir(exist_ok=True)
        tools = ["--with", "gguf", "--with", "huggingface_hub"]
        script = ["python", "-P", ROOT / "tests/rig/to_gguf.py", WEIGHTS]
        subprocess.run(["uv", "run", "-q", "--isolated", "--no-project", *tools, *script], check=True)
    return WEIGHTS


@pytest.fixture
def llama(weights, tmp_path):
    assert shutil.which("llama-server"), "Put llama-server on PATH. conda-forge has it: 'llama.cpp=*=cpu*'."
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # One thread, since llama.cpp's threads spin for each other on a busy machine.
    options = f"--host 127.0.0.1 --port {port} --ctx-size 8192 --parallel 2 --threads 1 --temp 0 --jinja".split()
    with (log := tmp_path / "llama.log").open("wb") as output:
        server = subprocess.Popen(["llama-server", "--model", weights, *options], stdout=output, stderr=output)
    yield f"http://127.0.0.1:{port}/v1", log
    server.kill()
    server.wait()


async def test_a_real_model_holds_a_conversation_in_each_format(world, llama):
    url, log = llama
    instances = {name: {"model": "local/smollm2", "format": name, "max_reply_tokens": 60} for name in FORMATS}
    del world.env["ANTHROPIC_API_KEY"], world.env["ANTHROPIC_BASE_URL"]
    await world.cli("vault", "add", "local", "--upstream", url)
    await eventually(lambda: "listening on" in log.read_text(), 90)
    await world.start(models=json.dumps(instances), model="chat", profile="simple")
    await world.claim()

    questions, read = list(CAPITALS.items()), 0
    for name in FORMATS:
        await world.exchange(ADMIN, f"/model {name}", "now uses")
        right = []
        for country, capital in (questions.pop(), questions.pop()):
            right.append(capital in await answer_to(world, f"What is the capital of {country}?"))
            usage = await world.exchange(ADMIN, "/usage", "Last turn")
            before, read = read, int(re.search(r"([\d,]+) tokens in", usage)[1].replace(",", ""))
            assert before < read, "the server counted the whole conversation so far"
        assert any(right), world.telegram.text(ADMIN)
        await side_work(Home(world.home), Settings(models=instances, model=name))


async def answer_to(world, text):
    since = len(world.telegram.ever_shown)
    world.telegram.say(ADMIN, text)
    return (await eventually(lambda: [each for each in world.telegram.ever_shown[since:] if each.id], 120))[0].text


async def side_work(home, settings):
    """Through the running vault, but not in a turn: a model this small would block messages at random."""
    turn = Turn(0, Chat(1), Person(1, Tier.READ_ONLY), 0)
    with contextlib.closing(Database(home)) as database:
        async with Models(home, database, settings) as models:
            assert await models.probe(free=True) == await models.probe(free=False) == settings.model
            assert await models.side(turn, "Be brief.", [{"type": "text", "text": "Name a colour."}], 20)
            answer = await models.structured(turn.person, "Judge the message.", "Hello", SCHEMA)
            if settings.model == "chat":  # llama.cpp enforces a schema in no other format
                assert json.loads(answer)["verdict"] in ("allow", "block")
