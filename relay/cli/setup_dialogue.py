"""The set-up steps as questions in a terminal."""

import getpass
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import segno
import typer
from yarl import URL

from relay.setup.start import SAID
from sidecar.errors import PlainError, RefusedError
from sidecar.providers import PROVIDERS

from .prompts import read_secret

Json = dict[str, Any]
FLAGS = {"token": "--token-env, --token-file or --token-stdin", "model": "--key-env, --key-file or --key-stdin"}


class Dialogue:
    def __init__(self, take: Callable[[str, Json], Json]) -> None:
        self._take, self._state, self._chosen = take, take("state", {}), Json()

    def run(self, given: dict[str, Json], asks: bool) -> bool:
        """Returns whether the bot is claimed."""
        for step, arguments in given.items():
            if arguments and not (asks and step == "model" and arguments.keys().isdisjoint({"key", "url"})):
                self._do(step, **arguments)
            elif not asks and step in FLAGS and step not in self._state["done"]:
                raise RefusedError(f"There is no terminal to ask on. Give {FLAGS[step]}. What is done is kept.")
        self._chosen = given["model"]
        while asks and (step := self._state["next"]) != "finish":
            self._patiently(getattr(self, f"_{step}"))
        while asks and not (self._patiently(self._account) and self._patiently(self._wallet)):
            pass
        self._do("finish")
        for name in self._state["sidecars"] * self._state["compose"]:
            print(f"Start the {name} sidecar: docker compose --profile {name} up -d")
        return "claim" in self._state["done"]

    def _do(self, step: str, /, **arguments: Any) -> None:
        self._state = self._take(step, arguments)
        if step in SAID:
            print(SAID[step].format(**self._state["done"]))

    def _patiently(self, question: Callable[[], None]) -> bool:
        try:
            question()
        except PlainError as error:
            print(error)
            self._do("state")
            return False
        return True

    def _token(self) -> None:
        self._do("token", token=read_secret("Bot token, from @BotFather in Telegram"))

    def _model(self) -> None:
        usual = self._state["usual"]
        print(f"Providers: {', '.join(PROVIDERS)}.")
        provider = typer.prompt("Provider", self._chosen.get("provider", usual["provider"])).strip().lower()
        if provider not in PROVIDERS:
            raise RefusedError("That is not one of them.")
        url = (address := PROVIDERS[provider].upstream) and typer.prompt("Address", address)
        key = read_secret("API key" + ", if it wants one" * bool(url))
        model = self._chosen.get("model") or (usual["model"] if provider == usual["provider"] else None)
        self._do("model", provider=provider, key=key, url=url, model=typer.prompt("Model", model))

    def _zone(self) -> None:
        here = os.environ.get("TZ") or str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2]
        self._do("zone", zone=typer.prompt("Time zone", here.removeprefix("Etc/") or "UTC"))

    def _claim(self) -> None:
        segno.make((claim := self._state["claim"])["link"]).terminal(compact=True, border=2)
        print(f"To become the admin, scan this, open {claim['link']} or send the bot /approve {claim['code']}")
        print(claim["problem"] or "Waiting for that.")
        while self._state["claim"] == claim:
            self._state = self._take("wait", {})

    def _totp(self) -> None:
        segno.make(uri := self._state["totp"]).terminal(compact=True, border=2)
        print(f"Scan this with an authenticator app, or enter the key {URL(uri).query['secret']}")
        if code := typer.prompt("The six digits that it shows, or Enter to skip", "", show_default=False):
            return self._do("totp", code=code)
        return self._do("skip", step="totp")

    def _account(self) -> None:
        if "name" in (self._state["account"] or {}) or not typer.confirm("Log in to your own Telegram account?"):
            return
        number, secret = typer.prompt("API id, from my.telegram.org", type=int), read_secret("API hash")
        self._do("account", api_id=number, api_hash=secret, phone=typer.prompt("Phone number"))
        code = typer.prompt("The code that Telegram sent")
        self._do("account_code", code=code, password=getpass.getpass("Two-step password, if you have one: "))

    def _wallet(self) -> None:
        possible = self._state["window"] and self._state["done"]["totp"] == "enrolled" and not self._state["wallet"]
        if possible and typer.confirm("Add a TON wallet?"):
            phrase = read_secret("Words of a wallet that you have, or Enter for a new one")
            self._do("wallet", phrase=phrase, testnet=typer.confirm("Use the test network?"))
        if words := (self._state["wallet"] or {}).get("words"):
            print(f"Write these words down. They are the wallet, and are never shown again:\n\n{' '.join(words)}\n")
            while not typer.confirm("Have you written them down?"):
                pass
            self._do("wallet_written")
