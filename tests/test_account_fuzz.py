"""schemathesis against the REST API, served in this process before a sidecar whose writes are not paced.

For every operation: FUZZ='--max-examples 20' with `pytest -s --timeout 0`.
"""

import asyncio
import contextlib
import os
from types import SimpleNamespace

from relay.account import api
from relay.account.desk import Desk
from relay.account.keys import Key, Keys
from relay.gate.way_out import connect
from relay.redaction.redactor import Redactor
from relay.state.audit import Audit
from relay.state.database import Database

from .rig.account import ALICE, TEAM
from .rig.account_api import attach, free_port, fuzz

FEW = "--max-examples 5 --include-operation-id-regex ^send_message(_route)?$"


async def test_schemathesis_finds_nothing_in_the_writes(account, tmp_path):
    attach(account.telegram, b"the minutes", "minutes.txt")
    for chat in (ALICE, TEAM):
        account.telegram.add(chat, "Lunch at one?")
    providers = SimpleNamespace(connected={"account": (account.client, await account.client.schema())})
    with contextlib.closing(Database(account.home)) as database:
        async with connect(account.home) as vault:
            core = SimpleNamespace(home=account.home, database=database, audit=Audit(database, Redactor()))
            core.way_out, key = SimpleNamespace(vault=vault), Keys(database).add(Key("fuzz", grave=True))
            serving = asyncio.create_task(api.serve(Desk(core, providers), port := free_port()))
            try:
                await fuzz(f"http://127.0.0.1:{port}", key, tmp_path, *os.environ.get("FUZZ", FEW).split())
            finally:
                serving.cancel()
                await asyncio.wait([serving])
    assert account.telegram.messages[3:], "no write got as far as Telegram"
