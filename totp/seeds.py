"""Each user's seed, the enrolment that may replace it, and the count of wrong codes."""

import contextlib
import hmac
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import pyotp

from sidecar import seals
from sidecar.approvals import key_in
from sidecar.errors import RefusedError
from sidecar.sealed import SealedStore

STEP_SECONDS, TRIES = 30, 5
FIRST_LOCK_SECONDS, LONGEST_LOCK_SECONDS = 300, 86_400
LATE_SECONDS = 1800  # for so long, six digits are probably meant for an offer that has expired
ENROL_SECONDS = {"chat": 120, "host": 600}
KEY = "/seal-key"


@dataclass
class Record:
    seed: str = ""
    origin: str = ""  # a seed shown in a chat has passed through Telegram and the relay
    last_step: int = 0
    offer: str = ""  # a seed that was shown but not confirmed yet
    offer_origin: str = ""
    offer_expires: float = 0
    failures: int = 0
    locked_until: float = 0

    @property
    def live_offer(self) -> str:
        return self.offer if time.time() < self.offer_expires else ""


class Seeds:
    def __init__(self, store: SealedStore) -> None:
        self._store = store

    def state(self, user: int) -> dict[str, bool]:
        record = self._read(user)
        awaited = bool(record.offer) and time.time() < record.offer_expires + LATE_SECONDS
        return {"enrolled": bool(record.seed), "enrolling": bool(record.live_offer), "awaited": awaited}

    def begin(self, user: int, code: str = "") -> str:
        """Returns the otpauth URI of a new seed. The old one holds until the new one is confirmed."""
        if self._read(user).seed:
            if not code:
                raise RefusedError(
                    "You are already enrolled. Send /auth setup CODE with a current code, "
                    "or run `relayctl auth setup` on the host."
                )
            self.verify(user, code)
        return self._offer(user, "chat")

    def cancel(self, user: int) -> None:
        with self._edit(user) as record:
            record.offer = ""

    def verify(self, user: int, code: str) -> bool:
        """Refuses a bad code. Returns whether a good one completed an enrolment."""
        # The count is stored before the answer leaves, so no restart gives a try back.
        with self._edit(user) as record:
            _refuse_if_closed(record)
            confirming, step = _step_of(code, record.live_offer), _step_of(code, record.seed)
            if confirming:
                record.seed, record.origin, record.offer = record.offer, record.offer_origin, ""
            if confirming or step > record.last_step:
                record.last_step, record.failures = confirming or step, 0
                return bool(confirming)
            record.failures += 1
            if record.failures % TRIES == 0:
                seconds = FIRST_LOCK_SECONDS * 4 ** (record.failures // TRIES - 1)
                record.locked_until = time.time() + min(seconds, LONGEST_LOCK_SECONDS)
        _refuse_if_closed(record)
        raise RefusedError("That code was already used. Wait for the next." if step else "That code is wrong.")

    def disable(self, user: int, code: str) -> None:
        self.verify(user, code)
        self.disable_on_host(user)

    def may_seal(self, user: int, sealer: str = "") -> None:
        """Refuses unless their codes can make a seal, and one that counts where `sealer` is pinned."""
        if self._read(user).origin != "host":
            raise RefusedError(
                "It needs an authenticator that was set up on the host, since a key that was shown in a chat has "
                "passed through Telegram. Run `relayctl auth setup` there."
            )
        if sealer and sealer != self.sealer(user):
            raise RefusedError("The wallet takes codes from another admin or totp. On the host: `relayctl ton pin`.")

    def seal(self, user: int, code: str, digest: str) -> str:
        self.may_seal(user)
        self.verify(user, code)
        self.may_seal(user)  # the code may have confirmed a seed from the chat
        return seals.make(key_in(self._store, KEY), user, digest)

    # Only `relayctl`, which holds the master key, calls these three; and set-up, in the first-run window.

    def sealer(self, user: int) -> str:
        return seals.sealer_of(key_in(self._store, KEY), user)

    def begin_on_host(self, user: int) -> str:
        with self._edit(user) as record:
            record.failures, record.locked_until = 0, 0
        return self._offer(user, "host")

    def disable_on_host(self, user: int) -> bool:
        with self._store.edit() as entries:
            return bool(entries.pop(str(user), {}).get("seed"))

    def _offer(self, user: int, origin: str) -> str:
        with self._edit(user) as record:
            record.offer, record.offer_origin = pyotp.random_base32(), origin
            record.offer_expires = time.time() + ENROL_SECONDS[origin]
        return pyotp.TOTP(record.offer).provisioning_uri(str(user), issuer_name="relayctl")

    def _read(self, user: int) -> Record:
        return Record(**self._store.entries().get(str(user), {}))

    @contextlib.contextmanager
    def _edit(self, user: int) -> Iterator[Record]:
        with self._store.edit() as entries:
            record = self._read(user)
            yield record
            entries[str(user)] = asdict(record)


def _refuse_if_closed(record: Record) -> None:
    if not (record.seed or record.live_offer):
        raise RefusedError("No authenticator is set up, or its QR code has expired. Send /auth setup.")
    if (wait := record.locked_until - time.time()) > 0:
        raise RefusedError(
            f"Too many wrong codes. Try again in {math.ceil(wait / 60)} min, or run `relayctl auth setup` on the host."
        )


def _step_of(code: str, seed: str) -> int:
    """The time step in which `code` is right, or 0. A phone's clock may be one step off."""
    now = int(time.time() // STEP_SECONDS)
    for step in (now + 1, now, now - 1) if seed else ():
        if hmac.compare_digest(pyotp.HOTP(seed).at(step).encode(), code.encode()):
            return step
    return 0
