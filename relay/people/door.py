"""The only thing that a stranger can do: present a code."""

import hmac
import io
import logging
import os

import segno

from relay.state.audit import Audit
from sidecar.errors import RefusedError, SetupError
from sidecar.tiers import Tier

from .codes import MINUTES, Code, Codes
from .moves import Moves
from .roster import Roster

log = logging.getLogger(__name__)

SHORTEST_SECRET = 16
WELCOME_BACK = "This account is now the admin, with all that was yours. The old one and any linked to it are cut off."
WELCOME_OWNER = "You are the admin, with FULL_ACCESS. Just start chatting, or add an authenticator: /auth setup."


def preset_secret() -> str:
    secret = os.environ.get("RELAY_CLAIM_SECRET", "").strip()
    if 0 < len(secret) < SHORTEST_SECRET:
        raise SetupError(f"RELAY_CLAIM_SECRET can be guessed. Give it at least {SHORTEST_SECRET} characters.")
    return secret


def claim_notice(codes: Codes, username: str) -> str:
    code, picture = codes.issue("claim"), io.StringIO()
    link = f"https://t.me/{username}?start={code}"
    segno.make(link).terminal(picture, compact=True, border=2)
    return (
        f"To become the admin of @{username}, send it this within {MINUTES['claim']} minutes:\n\n"
        f"    /approve {code}\n\nor open {link}\n{picture.getvalue()}"
        "`relayctl claim` prints a new code."
    )


class Door:
    def __init__(self, roster: Roster, codes: Codes, audit: Audit, secret: str, moves: Moves) -> None:
        self._moves = moves
        self._roster, self._codes, self._audit, self._secret = roster, codes, audit, secret

    def knock(self, sender: int, name: str, typed: str, preset: bool) -> str:
        """Returns the welcome."""
        self._codes.refuse_if_locked(sender)
        if sender == self._roster.admin():
            raise RefusedError("You are the admin already. A code is for someone else, or another account.")
        if not (code := self._preset(typed) if preset else self._codes.redeem(typed)):
            self._codes.count_miss(sender)
            self._audit.record("wrong code", sender)
            raise RefusedError(
                "That code is wrong, used or expired. Ask the owner for an invite; "
                "if you are the owner, run `relayctl claim` on the host."
            )
        self._roster.note(sender, name=name)
        self._audit.record(code.kind, sender, grants=code.grants)
        return self._let_in(sender, code)

    def _preset(self, typed: str) -> Code | None:
        right = self._secret and hmac.compare_digest(typed.encode(), self._secret.encode())
        return Code("claim") if right and not self._roster.admin() else None

    def _let_in(self, sender: int, code: Code) -> str:
        if code.kind == "claim":
            self._roster.make_admin(sender)
            self._codes.withdraw(code)
            log.info("Telegram user %s has claimed the bot.", sender)
            return WELCOME_OWNER
        if code.kind == "recover":
            self._moves.move_admin_to(sender)
            return WELCOME_BACK
        if code.kind == "invite":
            self._roster.admit(sender, Tier(code.grants))
            return f"Welcome. Your tier is {code.grants}. Just start chatting, or see /help."
        person = self._roster.find(int(code.grants))
        if not person or person.id == sender:
            raise RefusedError("That link code is for another account of someone who is allowed here.")
        self._roster.link(sender, person.id)
        return f"This account is now linked to {person.id}, with the same tier, files and credentials."
