"""A chat at the terminal."""

import asyncio
import os
import sys
import threading

from .stage import OWNER, open_stage

INTRODUCTION = """\
This is the real relay, vault and sandbox. The model is a script, and Telegram is this terminal. Try:

  run echo hello > note.txt; ls -l                  a command in the sandbox
  run env; ls /home ~/.ssh                          it holds no key, and none of your files
  run curl -s https://api.example.org/me            the vault adds a credential, and hides its echo
  run curl -s -d off https://api.example.org/lamp   a write asks you first
  steal the keys                                    screening blocks it
  /help                                             Ctrl-D ends the demo
"""


async def play() -> None:
    print(INTRODUCTION, flush=True)
    async with open_stage() as stage:
        lines, card = _typed_lines(), ""
        while True:
            print("Approve? [y/N] " if card else "you: ", end="", flush=True)
            if not (line := await lines.get()):
                break
            if not sys.stdin.isatty():
                print(line.rstrip())
            if card and not line.startswith("/"):
                line = f"/{'approve' if line.lower().startswith('y') else 'deny'} {card}"
            if not line.strip():
                continue
            said, since = await stage.exchange(OWNER, line.strip())
            if said.text.startswith(("✅", "❌")):  # the card is answered, and the turn goes on
                card, (said, _) = "", await stage.hear(OWNER, since)
            print("\n".join(f"  │ {each}" for each in said.text.splitlines()), flush=True)
            card = "" if said.text.startswith("Stopped") else said.card or card
        print()


def _typed_lines() -> asyncio.Queue[str]:
    """A thread that nobody waits for, so that Ctrl-C need not wait for a line."""
    lines, loop = asyncio.Queue[str](), asyncio.get_running_loop()

    def read() -> None:
        with os.fdopen(os.dup(0), errors="replace") as typed:
            for line in typed:
                loop.call_soon_threadsafe(lines.put_nowait, line)
        loop.call_soon_threadsafe(lines.put_nowait, "")

    threading.Thread(target=read, daemon=True).start()
    return lines
