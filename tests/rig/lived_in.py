"""One of each kind of state, and the proof that it is all there. It works natively and under Compose."""

import json
import subprocess

from .model import Step
from .world import ADMIN

PASSPHRASE = "seven herons in Kiel"
LAMP = "curl -s -d on http://relay:8792/api.example.org/lamp"


async def live_in(world, service):
    """Returns the admin's authenticator."""
    code = await world.enrol(ADMIN)
    await world.cli("vault", "add", "api.example.org", "--type", "bearer", "--upstream", service.url, stdin="canary-77")
    await world.converse(ADMIN, words="My boat lies in Kiel.")
    await world.use(ADMIN, "remember", text="The cat is Biscuit")
    await world.exchange(ADMIN, "/task every day at 8:30 tell me a joke", "08:30")
    await world.shell(ADMIN, "mkdir bin; echo 'echo kept' > bin/a; chmod +x bin/a; ln -s /etc/passwd out; mkfifo pipe")
    assert len((await world.attempt(ADMIN, LAMP, "Always"))[1]) == 1
    return code


async def find_it_all(world, service, code):
    question = await world.converse(
        ADMIN, Step(shell="bin/a; readlink out; touch bin/b; ls bin; cat $MEMORY_FILE"), Step()
    )
    assert "My boat lies in Kiel." in json.dumps(question.requests[0]["messages"])
    assert question.tool_results[0].startswith("kept\n/etc/passwd\na\nb\n") and "Biscuit" in question.tool_results[0]
    await world.exchange(ADMIN, "/task", "tell me a joke")
    await world.exchange(ADMIN, "/grants", "api.example.org/lamp")
    service.seen.clear()
    await world.shell(ADMIN, "curl -s http://relay:8792/api.example.org/me")
    assert service.seen[0].headers["Authorization"] == "Bearer canary-77"
    await world.exchange(ADMIN, f"/auth setup {await code()}", "Scan this")  # only a right code opens a new enrolment
    await world.converse(world.new_user())  # whom only a variable had allowed
    await world.cli("audit", "verify")


def release(checkout, tag, files):
    """Tags a commit that adds these texts to these files, and leaves the checkout as it was."""

    def git(*words):
        subprocess.run(
            ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *words], cwd=checkout, check=True
        )

    if not (checkout / ".git").exists():
        git("init", "-qb", "main")
        git("add", "-A")
        git("commit", "-qm", "installed")
    git("checkout", "-q", "--detach")
    for name, text in files.items():
        with (checkout / name).open("a") as file:
            file.write(text)
    git("add", *files)
    git("commit", "-qm", tag)
    git("tag", tag)
    git("checkout", "-q", "main")


def one_more_migration(checkout):
    last = len(list(checkout.glob("relay/state/migrations/versions/*.py")))
    text = f'from alembic import op\nrevision, down_revision = "{last + 1}", "{last}"\n'
    text += 'def upgrade(): op.execute("CREATE TABLE novelty (id)")\n'
    return {f"relay/state/migrations/versions/{last + 1:04}_novelty.py": text}


def never_starts():
    return {
        "relay/app.py": "\nfrom sidecar.errors import SetupError\nasync def main(home): raise SetupError('Broken.')\n"
    }
