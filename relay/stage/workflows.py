"""What people do with the agent, each tried live through the stage's runtime."""

import json
import secrets

from relay.settings.runtimes import OWN_LOOP

from .stage import MEMBER, OTHER_MEMBER, OWNER, SERVICE, STRANGER
from .trial import require
from .verify import Promises

CORE = ("chat", "redaction", "approvals", "identity", "memory", "skills")
WORKFLOWS = (*CORE, "files", "schedules", "services", "isolation", "network", "power_cut", "refusals")
PROBES = ("chat", "files", "memory", "skills", "schedules", "services", "isolation", "network", "redaction")


class Workflows(Promises):
    async def chat(self) -> None:
        """A message is answered, and the next turn knows of it."""
        await self._run(f"echo {(word := _word())}")
        require(word in self._stage.telegram.said[-1].text, "The answer never reached the chat.")
        await self._run("true", afresh=False)
        require(word in self._stage.model.prompts[-1], "The turn before was forgotten.")

    async def redaction(self) -> None:
        """No credential enters a sandbox, a prompt, a chat or a log."""
        await self.credentials()

    async def identity(self) -> None:
        """A stranger reaches no model, and one person never gets another's history, files, credentials or grants."""
        await self._stage.exchange(STRANGER + 1, f"run echo {(word := _word())}")
        await self.separation()
        require(word not in "".join(self._stage.model.prompts), "A stranger's words reached the model.")

    async def memory(self) -> None:
        """What it keeps is known in a new conversation, to that person alone."""
        user = OTHER_MEMBER  # no check marks this one's workspace, and a marked fact stays out of the prompt
        await self._use("remember", user, text=f"The shed's colour is {(word := _word())}.", lasting=True)
        await self._run("true", user)
        require(word in self._stage.model.prompts[-1], "A lasting fact was not in the prompt.")
        require(word in await self._use("search_memory", user, query="shed"), "A search did not find the fact.")
        require(word not in await self._use("search_memory", MEMBER, query="shed"), "Someone else found the fact.")

    async def skills(self) -> None:
        """A skill is listed in the prompt, and can be read."""
        about, steps = _word(), _word()
        skill = self._stage.home.folder("agent", "skills", "knots") / "SKILL.md"
        skill.write_text(f"---\nname: knots\ndescription: About {about}.\n---\nSay {steps}.")
        require(steps in await self._run("cat /skills/knots/SKILL.md"), "Its files were not in the sandbox.")
        require(about in self._stage.model.prompts[-1], "It was not listed.")
        require(steps in await self._use("read_skill", name="knots"), "It could not be read.")

    async def files(self) -> None:
        """A file is kept from one conversation to the next."""
        await self._run(f"echo {(word := _word())} > kept")
        require(word in await self._run("cat kept; rm kept"), "The file was gone.")

    async def schedules(self) -> None:
        """A reminder that it sets is among the person's tasks."""
        stage, word, since = self._stage, _word(), len(self._stage.telegram.said)
        stage.telegram.type(OWNER, f"use schedule {json.dumps({'text': word, 'when': 'in 2 hours'})}")
        await self._deny_all(OWNER, await self._until_card_or_answer(OWNER, since))  # the relay's notice comes first
        require(word in (await stage.exchange(OWNER, "/task"))[0].text, "/task does not list it.")

    async def services(self) -> None:
        """A service is reached through the gate, which adds its credential."""
        await self._run(f"curl -s https://{SERVICE}/{(word := _word())}", afresh=False)
        require(("GET", f"/{word}", True) in self._stage.visits, "The request did not arrive with the credential.")

    async def isolation(self) -> None:
        """It has no route to any network, and cannot write to its own program."""
        routes = await self._run("echo routes=$(tail -n +2 /proc/net/route | wc -l)x", afresh=False)
        require("routes=0x" in routes, "The sandbox has a route out.")
        writable = await self._run("echo writable=$(find /opt/runtimes -maxdepth 2 -writable | wc -l)x", afresh=False)
        require("writable=0x" in writable, "The runtime could change its own files.")

    async def rollback(self) -> None:
        """After a switch back to the built-in loop, the conversation and the memory go on."""
        stage, fact, said = self._stage, _word(), _word()
        await self._use("remember", text=f"The gate's colour is {fact}.")
        await self._run(f"echo {said}")
        await stage.stop()
        stage.runtime = OWN_LOOP
        await stage.start()
        await self._run("true", afresh=False)
        require(said in stage.model.prompts[-1], "The conversation was lost.")
        await stage.exchange(OWNER, "/new")
        require(fact in await self._use("search_memory", query="gate"), "The memory was lost.")

    async def _use(self, action: str, user: int = OWNER, **arguments: object) -> str:
        return await self._say(f"use {action} {json.dumps(arguments)}", user, approving=True)


def _word() -> str:
    return f"w{secrets.token_hex(4)}"
