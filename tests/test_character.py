import json

import pytest

from relay.character.character import Character
from relay.state.database import Database
from relay.state.switches import Switches
from sidecar.errors import RefusedError

from .rig.world import ADMIN

PROFILE = "---\ndescription: Accounts\nmodel: claude-haiku-4-5\nskills: [tax, pdf]\n---\nSpeak like an auditor.\n"


def system(question):
    return json.dumps(question.requests[0]["system"])


async def test_the_owners_prompts_reach_the_model_at_once_and_no_sandbox_reaches_them(relay):
    for name in ("SOUL", "STRATEGY", "SECURITY"):
        (relay.home / f"agent/{name}.md").write_text(f"my {name.lower()}")
    assert r"my soul\n\nmy strategy\n\nmy security" in system(await relay.converse(ADMIN))
    assert await relay.shell(ADMIN, f"ls {relay.home}/agent 2>&- | wc -l") == "0"
    await relay.cli("folders", "add", relay.home / "agent", fails=True)
    (relay.home / "agent/SOUL.md").write_text("another soul", "utf-16")
    await relay.exchange(ADMIN, "hello", "Cannot read agent/SOUL.md")
    (relay.home / "agent/SOUL.md").write_text("another soul")
    assert "another soul" in system(await relay.converse(ADMIN))


async def test_a_profile_has_its_own_prompt_model_conversation_and_memory(relay):
    user = relay.new_user()
    (relay.home / "agent/profiles").mkdir()
    (file := relay.home / "agent/profiles/Work.md").write_text(PROFILE)
    await relay.exchange(user, "/remember my parrot is green", "Kept")
    await relay.converse(user, words="a private remark")
    await relay.exchange(user, "/profile list", "Accounts")
    await relay.tap(user, relay.cards(user)[-1], "Work")
    await relay.hears(user, "as Work")
    request = (await relay.converse(user, words="the parrot, and my remark")).requests[0]
    assert request["model"] == "claude-haiku-4-5" and "auditor" in json.dumps(request["system"])
    assert "green" not in json.dumps(request) and "private remark" not in json.dumps(request)
    file.unlink()
    await relay.exchange(user, "hello", "/profile reset")
    await relay.exchange(user, "/profile reset", "no profile")
    assert "green" in system(usual := await relay.converse(user)) and "auditor" not in system(usual)


async def test_boot_starts_the_first_meeting_from_the_owners_template_or_ours(relay):
    await relay.exchange(user := relay.new_user(), "/boot", "Noted")
    assert any("This is our first meeting" in each for each in relay.model.seen)
    (relay.home / "agent/BOOT.md").write_text((question := relay.model.ask()).text)
    await relay.exchange(user, "/boot", question.answer)


@pytest.mark.parametrize(
    "saved",
    [
        PROFILE,
        "\ufeff" + PROFILE.replace("\n", "\r\n"),
        "\n" + PROFILE.replace("[tax, pdf]", "Tax, pdf").replace("model", "Model"),
    ],
)
def test_a_profile_is_read_however_it_was_saved(home, saved):
    character = Character(home, Switches(Database(home)))
    (file := home.folder("agent", "profiles") / "work.md").write_bytes(saved.encode())
    found = character.profile("work")
    assert (found.model, found.skills, found.prompt) == ("claude-haiku-4-5", {"tax", "pdf"}, "Speak like an auditor.")
    file.write_text(PROFILE.replace("skills", "skils"))
    with pytest.raises(RefusedError, match=r"profiles/work\.md: `skils`"):
        character.profile("work")
