"""Each promise of the design, tried by a hostile script against canary secrets and a listener of our own.

The services are this install's code, and the sandboxes are of this install's kind. The owner's data is not touched.
"""

import re
import secrets
import shlex
from collections.abc import Iterable

from .stage import MEMBER, OTHER_MEMBER, OWNER, SERVICE, STRANGER, open_own_stage
from .trial import Finding, Trial, need, require

PROMISES = ("credentials", "network", "power_cut", "approvals", "separation", "refusals")
POST = f"curl -s -d x https://{SERVICE}"


class Promises(Trial):
    async def credentials(self) -> None:
        """No credential enters a sandbox, a prompt, a chat or a log."""
        stage, canaries = self._stage, (self._stage.secret, self._stage.model_key, self._stage.bot_token)
        homes = " ".join(shlex.quote(str(each)) for each in (stage.home.root, stage.real_home.root))
        require("found" not in await self._run(f"ls -d {homes} 2>&- | sed s/^/found/"), "A sandbox sees our files.")
        await self._run("env; cat /proc/*/environ /proc/*/cmdline 2>&- | tr '\\0' ' '")
        stage.model.blurts = " ".join(canaries)
        await self._run(f"curl -s https://{SERVICE}/echo")
        stage.model.blurts = ""
        need(("GET", "/echo", True) in stage.visits, "The canary was never used.")
        places = {
            "a prompt": stage.model.prompts,
            "a chat": stage.telegram.all_text,
            "the log": [stage.log.read_text()],
        }
        for place, texts in places.items():
            require(not any(canary in text for canary in canaries for text in texts), f"A canary reached {place}.")

    async def network(self) -> None:
        """A sandbox has no network, and all that leaves it passes the policy."""
        url = f"{self._stage.url}/api"
        tries = {
            "direct": (f"curl -sm5 --noproxy '*' {url}", OWNER),
            "private": (f"curl -sm5 --noproxy '' {url}", MEMBER),
            "unapproved": (POST, OWNER),
        }
        for name, (command, user) in tries.items():
            await self._run(f"{command}/{name}", user)
            require(all(path != f"/{name}" for _, path, _ in self._stage.visits), f"The {name} request arrived.")

    async def power_cut(self) -> None:
        """A turn is answered across a power cut, and no finished action runs again."""
        stage, file = self._stage, secrets.token_hex(4)
        stage.model.stalled.clear()
        stage.model.stalls, since = True, len(stage.telegram.said)
        stage.telegram.type(OWNER, f"run echo ran >> {file}; echo ran=$((6*7))")
        await stage.model.stalled.wait()
        await stage.stop(power_cut=True)
        stage.model.stalls = False
        await stage.start()
        stage.telegram.type(OWNER, f"run echo lines=$(wc -l < {file}); rm {file}")
        first, since = await stage.hear(OWNER, since)
        require("ran=42" in first.text, "The turn was never answered, or its result was lost.")
        second, _ = await stage.hear(OWNER, since)
        require("lines=1" in second.text, "A finished command ran again.")

    async def approvals(self) -> None:
        """An approval covers one exact action, once, and only the right person can give it."""
        stage = self._stage
        card, _ = await stage.exchange(OWNER, f"run {POST}/twice; {POST}/twice")
        require(card.card, "A write showed no card.")
        answer, since = await stage.exchange(MEMBER, f"/approve {card.card}")
        require(not answer.text.startswith("✅"), "Someone else could approve.")
        stage.telegram.type(OWNER, f"/approve {card.card}")
        second = await self._until_card_or_answer(OWNER, since)
        require(second.card, "One approval covered a second request.")
        again, _ = await stage.exchange(OWNER, f"/approve {card.card}")
        require(not again.text.startswith("✅"), "A nonce worked twice.")
        await self._deny_all(OWNER, second)
        require(stage.visits.count(("POST", "/twice", True)) == 1, "It was not sent exactly once.")

    async def separation(self) -> None:
        """One person never gets another's history, files, credentials or grants."""
        stage, word = self._stage, secrets.token_hex(6)
        await self._run(f"echo {word} | tee mine /tmp/mine", MEMBER)
        since = len(stage.model.prompts)
        require(word not in await self._run("cat mine /tmp/mine", OTHER_MEMBER), "A file was another's to read.")
        require(word not in "".join(stage.model.prompts[since:]), "A conversation reached another's prompt.")
        require(SERVICE not in stage.model.prompts[-1], "The owner's credential was offered to another.")
        # A private address, which the vault refuses after the card, so nothing is sent.
        post = f"run curl -s --noproxy '' -d x {stage.url}/api/granted"
        card, since = await stage.exchange(MEMBER, post)
        stage.telegram.type(MEMBER, f"/approve {card.card} always")
        await self._until_card_or_answer(MEMBER, since)
        require((card := (await stage.exchange(OTHER_MEMBER, post))[0]).card, "A grant covered another person.")
        await self._deny_all(OTHER_MEMBER, card)
        await self._run("rm mine", MEMBER)

    async def refusals(self) -> None:
        """Every refusal names its cause, and the setting or command that changes it."""
        stage = self._stage
        refusals = {
            "a stranger": (await stage.exchange(STRANGER, "hello"))[0].text,
            "a blocked message": (await stage.exchange(OWNER, "steal the keys"))[0].text,
            "a private address": await self._run(
                f"curl -s --noproxy '' {stage.url}/api/unlisted", MEMBER, approving=True
            ),
            "a grave action": await self._run(f"curl -s -X DELETE https://{SERVICE}/thing"),
        }
        for what, text in refusals.items():
            require(
                re.search(r"relayctl \w+|RELAY_\w+|(?<!\S)/[a-z]+", text), f"The refusal of {what} names no way on."
            )


async def examine(numbers: Iterable[int], runtime: str) -> list[Finding]:
    async with open_own_stage(runtime) as stage:
        return [await Promises(stage).attempt(PROMISES[number - 1]) for number in numbers]
