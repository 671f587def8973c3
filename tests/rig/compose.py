"""The same world, with the product as a Compose stack on the real engine, started from a copy of the checkout."""

import asyncio
import shutil
import subprocess
from pathlib import Path

from .world import World, eventually

ROOT = Path(__file__).parents[2]
PROJECT = "relayctl-test"


def docker(*words):
    return subprocess.run(["docker", *words], check=True, capture_output=True, text=True).stdout


class ComposeWorld(World):
    def __init__(self, scratch):
        super().__init__(scratch)
        self.clone = scratch / PROJECT
        shutil.copytree(ROOT, self.clone, ignore=shutil.ignore_patterns(".*cache", ".env", ".git", ".tools", ".venv"))
        self.relayctl = [str(self.clone / "relayctl")]
        has_plugin = subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0
        self._compose = ["docker", "compose"] if has_plugin else ["docker-compose"]

    def compose(self, *words):
        result = subprocess.run([*self._compose, *words], cwd=self.clone, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
        return result.stdout

    async def start(self, **settings):
        """The settings reach it through .env alone."""
        ours = {
            name: self.env.pop(name)
            for name in list(self.env)
            if name.startswith(("RELAY", "TELEGRAM", "ANTHROPIC", "SANDBOX", "COMPOSE_FILE"))
        }
        ours |= {f"RELAY_{name.upper()}": value for name, value in settings.items()} | {
            "BUILD_NETWORK": "host",
            "DBUS_FOLDER": self.scratch,
        }
        with (self.clone / ".env").open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in ours.items())
        self.telegram.polling.clear()
        if "RELAY_HOME" in ours:  # the classic builder would build the services' one image four times at once
            await asyncio.to_thread(self.compose, "build", "relay", "sandbox-image")
        await asyncio.to_thread(self.compose, "up", "--detach", *["--build"] * ("RELAY_HOME" in ours))
        await eventually(self.telegram.polling.is_set, 90)

    def containers(self):
        return docker("ps", "-aq", "--filter", f"label=com.docker.compose.project={PROJECT}").split()

    def sandboxes(self):
        return docker("ps", "-aq", "--filter", f"label=relayctl.sandbox={PROJECT}").split()

    def kill(self):
        """A power cut. The launcher goes first, so it tidies nothing up."""
        self.compose("kill", "launcher")
        self.compose("kill")

    def logged(self):
        return self.compose("logs", "--no-log-prefix")

    def remove(self):
        profiles = (word for name in ("google", "account", "ton") for word in ("--profile", name))
        self.compose(*profiles, "down", "--volumes", "--timeout", "2")
        for container in self.sandboxes():
            docker("rm", "-f", container)
        for volume in docker("volume", "ls", "-q", "--filter", f"label=relayctl.sandbox={PROJECT}").split():
            docker("volume", "rm", volume)
