"""The steps. Each is on the disk before it answers, and `state` says from the disk which comes next."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import StringConstraints, ValidationError, validate_call

from relay.manage.site import Site
from relay.people import zones
from relay.people.roster import Roster
from relay.providers.registry import Registry
from relay.redaction.redactor import Redactor
from relay.settings import Settings
from relay.settings.models import split
from relay.state.audit import HOST, Audit
from relay.state.bot import adopt
from relay.state.database import Database
from relay.state.switches import Switches
from relay.telegram import token as tokens
from relay.telegram.client import FloodError, RejectedError, Telegram
from sidecar import rpc
from sidecar.errors import CodedError, RefusedError, SetupError, wrong_arguments
from sidecar.files import replace_file
from sidecar.home import Home
from sidecar.providers import ANTHROPIC

from . import extras, start
from . import model as models
from .claiming import Claiming

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=16_384)]
Json = dict[str, Any]
FACT, WAIT_SECONDS, ORDER = "set-up", 0.5, ("token", "model", "zone", "claim", "totp")
REPLY_SECONDS = 5  # for the welcome to leave
STEPS = ("token", "model", "zone", "totp", "skip", "account", "account_code", "wallet", "wallet_written", "finish")


class Steps:
    def __init__(self, home: Home, database: Database) -> None:
        self.home, self.finished = home, asyncio.Event()
        self._database, self.settings, self._audit = database, Settings.load(home), Audit(database, Redactor())
        self._totp = rpc.Client(home.socket("totp", "verify"), start.PATIENCE)
        self._turn, self._login, self._seed = asyncio.Lock(), extras.Login(), ""
        self._claiming: Claiming | None = None

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, home: Home) -> AsyncIterator[Self]:
        with contextlib.closing(Database(home)) as database:
            steps = cls(home, database)
            replace_file(start.unfinished(home), b"")
            try:
                yield steps
            finally:
                await steps._stop_listening()
                await _end(steps._login.sidecar)

    @property
    def site(self) -> Site:
        if not (bot := self._database.fact("bot")):
            raise RefusedError("Give the bot's token first.")
        roster = Roster(self._database, self.settings, bot["id"])
        return Site(self.home, self.settings, self._database, roster, self._audit, bot["username"])

    async def take(self, step: str, arguments: Mapping[str, Any]) -> Json:
        """Returns the state after it. `state` changes nothing, and `wait` is the same after a pause."""
        await asyncio.sleep(WAIT_SECONDS * (step == "wait"))
        async with self._turn:
            if step not in ("state", "wait"):
                if self.finished.is_set():
                    raise CodedError("not_found", "Set-up is finished. `relayctl dashboard` opens the dashboard.")
                if step not in STEPS:
                    raise CodedError("not_found", f"The steps are state, {', '.join(STEPS)}.")
                if "self" in arguments:  # pydantic's wrapper would take it for its own
                    raise CodedError("invalid_argument", "Wrong arguments. self: no step takes that.")
                try:
                    await validate_call(getattr(self, step))(**arguments)
                except ValidationError as error:
                    raise CodedError("invalid_argument", wrong_arguments(error.errors())) from error
                self._audit.record("set-up", HOST, step=step)
            return await self._state()

    async def token(self, token: Text) -> None:
        try:
            tokens.checked(token)
        except SetupError:
            raise RefusedError("That is not a bot token, which looks like 123456:ABC... Copy all of it.") from None
        async with Telegram(token) as telegram:
            try:
                bot = await telegram.identify()
            except (SetupError, RejectedError):
                raise RefusedError("Telegram refuses that token. Copy it again from @BotFather.") from None
            except FloodError as flood:
                raise RefusedError(f"Telegram asks for a pause. Try again in {flood.seconds} seconds.") from None
        await self._stop_listening()
        self._note(token=None)  # until the token and its bot are both stored
        tokens.keep(self.home, token)
        adopt(self._database, bot)
        self._note(token=f"@{bot['username']}")

    async def model(self, provider: Text = ANTHROPIC, key: Text = "", model: Text = "", url: Text = "") -> None:
        name = models.full_name(self.settings, provider, model, url)
        self._note(model=None)
        await models.connect(self.home, self._database, provider, name, key, url)
        self._note(model=name)

    async def zone(self, zone: Text) -> None:
        Switches(self._database).set("timezone", name := zones.named(zone).key)
        self._note(zone=name)

    async def totp(self, code: Text) -> None:
        if not (await self._totp.call("state", user=(admin := self._admin())))["enrolling"]:
            raise RefusedError("That QR code has expired. Scan the new one.")
        await self._totp.call("verify", user=admin, code=code.replace(" ", ""))
        self.site.roster.note(admin, verified_at=time.time())  # so the first message needs no second code
        self._audit.record("auth enrolled", admin)

    async def skip(self, step: Literal["zone", "totp"]) -> None:
        self._note(**{step: "skipped"})

    async def account(self, api_id: int, api_hash: Text, phone: Text) -> None:
        self._note(account=await self._login.send_code(self.site, api_id, api_hash, phone))

    async def account_code(
        self, code: Text = "", password: Annotated[str, StringConstraints(max_length=1024)] = ""
    ) -> None:
        self._note(account=await self._login.verify(self.site, code, password))

    async def wallet(self, phrase: Text = "", testnet: bool = False) -> None:
        await extras.make_wallet(self.site, self._admin(), phrase, testnet)

    async def wallet_written(self) -> None:
        await start.window(self.home, "vault").call("hide_words")

    async def finish(self) -> None:
        state = await self._state()
        if missing := [step for step in ("token", "model") if step not in state["done"]]:
            raise RefusedError(f"The {missing[0]} step comes first.")
        if state["wallet"] and state["wallet"]["words"]:
            raise RefusedError("Write the wallet's words down first, and confirm that. They are never shown again.")
        if admin := self.site.roster.admin():
            await self._totp.call("cancel", user=admin)  # a seed that was shown and not confirmed must never count
        await self._stop_listening()
        await start.close_windows(self.home)
        self.finished.set()

    async def _state(self) -> Json:
        done = {step: value for step, value in (self._database.fact(FACT) or {}).items() if value}
        state: Json = {"done": done, "account": done.pop("account", None), "wallet": None, "claim": None, "totp": None}
        state |= {"finished": self.finished.is_set(), "compose": self.settings.sandbox == "docker"}
        provider, model = split(self.settings.instance(self.settings.model).model)
        state |= {"usual": {"provider": provider, "model": model}, "sidecars": list(Registry(self._database).all())}
        state["window"] = all([await start.window(self.home, each).call("is_open") for each in start.KEEPERS])
        if admin := "token" in done and self.site.roster.admin():
            await self._stop_listening(REPLY_SECONDS)
            done["claim"] = self.site.roster.name(admin) or str(admin)
            if (held := await self._totp.call("state", user=admin))["enrolled"]:
                done["totp"] = "enrolled"
            elif not state["window"]:
                done["totp"] = "skipped"
        state["next"] = next((step for step in ORDER if step not in done), "finish")
        if state["window"]:
            state["wallet"] = await start.window(self.home, "vault").call("wallet")
        if state["next"] == "claim" and not state["finished"]:
            self._claiming = self._claiming or Claiming(self.site, tokens.require(self.home))
            state["claim"] = self._claiming.offer()
        if state["next"] == "totp":
            if not (self._seed and held["enrolling"]):
                self._seed = await start.window(self.home, "totp").call("begin", user=admin)
            state["totp"] = self._seed
        return state

    async def _stop_listening(self, grace: float = 0) -> None:
        if claiming := self._claiming:
            self._claiming = None
            await asyncio.wait([claiming.task], timeout=grace)
            await _end(claiming.task)

    def _admin(self) -> int:
        if admin := self.site.roster.admin():
            return admin
        raise RefusedError("Claim the bot first.")

    def _note(self, **done: Any) -> None:
        self._database.set_fact(FACT, (self._database.fact(FACT) or {}) | done)


async def _end(task: asyncio.Task[None] | None) -> None:
    if task:
        task.cancel()
        await asyncio.wait([task])
