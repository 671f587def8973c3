"""What `relayctl doctor` checks: one line for each part, with the fix where it is wrong."""

import asyncio
import contextlib
import inspect
from collections.abc import Awaitable, Callable
from functools import partial

from agent_runner.channel import Stream
from sidecar import health, rpc
from sidecar.errors import PlainError, SetupError
from sidecar.home import Home
from sidecar.tiers import Tier

from .alerts import open_alerts
from .identity import Chat, Person, Turn
from .model.models import Models
from .people.door import preset_secret
from .people.roster import Roster
from .sandbox.backends import choose
from .sandbox.bubblewrap import Bubblewrap
from .sandbox.sandbox import Sandbox, Terms
from .settings import Settings, misspelt_variables
from .state.database import Database
from .telegram import token
from .telegram.client import Telegram

Check = Callable[[], str | Awaitable[str]]
Tell = Callable[[str, bool, str], None]  # a check's name, whether it passed, and what it found
PROGRAMS = ("bash", "python3", "git", "curl")


async def examine(home: Home, tell: Tell) -> bool:
    if not await _report("settings", partial(_settings, home), tell):
        return False
    settings = Settings.load(home)
    checks: dict[str, Check] = {
        "database": partial(_database, home),
        "telegram": partial(_telegram, home),
        "sandbox": partial(_sandbox, home, settings),
        **{service: partial(_service, home, service) for service in settings.services},
        "model": partial(_model, home, settings),
        "admin": partial(_admin, home, settings),
        "alerts": partial(_alerts, home),
    }
    with contextlib.suppress(PlainError):  # the vault's own line says so
        proxy = await rpc.Client(home.socket("vault", "catalogue"), patience=0).call("ton_proxy")
        checks |= {"TON proxy": partial(_ton_proxy, **proxy)} if proxy["set"] else {}
    return all([await _report(name, check, tell) for name, check in checks.items()])


async def _report(name: str, check: Check, tell: Tell) -> bool:
    try:
        found = check()
        tell(name, True, await found if inspect.isawaitable(found) else found)
    except PlainError as error:
        tell(name, False, str(error))
        return False
    return True


def _settings(home: Home) -> str:
    preset_secret()
    if misspelt := misspelt_variables():
        raise SetupError(" ".join(misspelt))
    return f"the {Settings.load(home).profile} profile, in {home.root}"


def _database(home: Home) -> str:
    with contextlib.closing(Database(home)) as database:
        if (verdict := database.connection.exec_driver_sql("PRAGMA quick_check").scalar()) != "ok":
            raise SetupError(f"{database.path} is damaged ({verdict}). Restore it from a backup.")
    return "whole"


async def _telegram(home: Home) -> str:
    async with Telegram(token.require(home)) as telegram:
        return f"@{(await telegram.identify())['username']}"


async def _sandbox(home: Home, settings: Settings) -> str:
    async def refuse(_: Stream) -> None: ...

    backend = choose(home, settings)
    if isinstance(backend, Bubblewrap):
        backend.check()
    sandbox, nobody = Sandbox(), Turn(0, Chat(0), Person(0, Tier.READ_ONLY), 0)
    living = asyncio.create_task(sandbox.live(backend.start("doctor", Tier.READ_ONLY, frozenset()), refuse))
    try:
        command = f"for each in {' '.join(PROGRAMS)}; do type $each &>/dev/null || echo $each; done"
        missing = (await sandbox.call("bash", {"command": command}, nobody, Terms(30, 1000, 1))).text.split()
    finally:
        sandbox.stop()
        await living
    if missing:
        raise SetupError(f"It has no {', '.join(missing)}. Install that on the host, under /usr.")
    return f"{settings.sandbox}, with {', '.join(PROGRAMS)}"


async def _service(home: Home, service: str) -> str:
    if problems := await health.problems_of(home, service):
        raise SetupError(" ".join(problems))
    return "running"


def _ton_proxy(answers: bool, detail: str, **_: object) -> str:
    if not answers:
        raise SetupError(detail)
    return detail


async def _model(home: Home, settings: Settings) -> str:
    if await health.problems_of(home, "vault"):
        raise SetupError("It cannot be checked until the vault is well.")
    with contextlib.closing(Database(home)) as database:
        async with Models(home, database, settings) as models:
            return await models.probe(free=False)


def _alerts(home: Home) -> str:
    with contextlib.closing(Database(home)) as database:
        if alerts := open_alerts(database):
            raise SetupError(" ".join(alerts))
    return "none"


def _admin(home: Home, settings: Settings) -> str:
    with contextlib.closing(Database(home)) as database:
        if (bot := database.fact("bot")) and (admin := Roster(database, settings, bot["id"]).admin()):
            return f"Telegram user {admin}"
    raise SetupError("Nobody has claimed the bot. `relayctl claim` prints a code.")
