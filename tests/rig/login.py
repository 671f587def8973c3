"""Telegram's logins: codes, QR tokens, the two-step password by SRP, and an account in another data centre."""

import hashlib
import os
import secrets
from datetime import UTC, datetime, timedelta

from telethon import functions, types

from sidecar.sealed import SealedStore

from .account import ME, NOW, make
from .key_exchange import PRIME, G, P
from .mtproto import RpcError

API_ID, API_HASH, CODE, PHONE = 12345, "0123456789abcdef" * 2, "24680", f"+{ME.phone}"
SALTS = b"first salt", b"second salt"
CENTRES = [types.DcOption(2, "149.154.167.51", 443), types.DcOption(4, "149.154.167.91", 443)]


def sha(*parts):
    return hashlib.sha256(b"".join(each.to_bytes(256) if isinstance(each, int) else each for each in parts)).digest()


class Logins:
    def __init__(self, telegram, owner=ME, password="", moves=False, lifetime=30):
        self.telegram, self.owner, self.password, self.moves, self.lifetime = telegram, owner, password, moves, lifetime
        self.tokens, self._hashes, self._halfway, self._scanned = [], {}, set(), False
        auth = functions.auth
        telegram.script |= {
            functions.help.GetConfigRequest: make(types.Config, this_dc=2, dc_options=CENTRES),
            functions.account.GetPasswordRequest: self._challenge,
            auth.SendCodeRequest: self._send_code,
            auth.SignInRequest: self._sign_in,
            auth.CheckPasswordRequest: self._check_password,
            auth.ExportLoginTokenRequest: self._export,
            auth.ImportLoginTokenRequest: self._import,
            auth.LogOutRequest: self._log_out,
        }

    def seed(self, home, alias):
        """A sidecar in a process of its own trusts only Telegram's RSA keys, so it is given the exchange's result."""
        stored = {"api_id": API_ID, "api_hash": API_HASH, "centre": [2, CENTRES[0].ip_address, 443]}
        with SealedStore(home, "vault").edit() as entries:
            key = self.telegram.server.new_key()
            entries.setdefault("/accounts", {})[f"{alias}+login"] = stored | {"key": key.hex()}

    def scan(self):
        self._scanned = True
        self._shown_on.send(bytes(types.UpdateShort(types.UpdateLoginToken(), NOW)))

    def _send_code(self, request):
        if (request.api_id, request.api_hash) != (API_ID, API_HASH):
            raise RpcError(400, "API_ID_INVALID")
        if self.moves:
            self.moves = False
            raise RpcError(303, "PHONE_MIGRATE_4")
        self._hashes[self.telegram.link.key] = request.phone_number, (code_hash := secrets.token_hex(8))
        return types.auth.SentCode(types.auth.SentCodeTypeApp(len(CODE)), code_hash)

    def _sign_in(self, request):
        if self._hashes.get(self.telegram.link.key) != (request.phone_number, request.phone_code_hash):
            raise RpcError(400, "PHONE_CODE_EXPIRED")
        if request.phone_code != CODE:
            raise RpcError(400, "PHONE_CODE_INVALID")
        return self._first_step_done()

    def _export(self, request):
        assert (request.api_id, request.api_hash) == (API_ID, API_HASH)
        if self._scanned:
            if self.moves:
                return types.auth.LoginTokenMigrateTo(4, b"moved")
            return types.auth.LoginTokenSuccess(self._first_step_done())
        self._shown_on = self.telegram.link
        self.tokens.append(token := os.urandom(30))
        return types.auth.LoginToken(datetime.now(UTC) + timedelta(seconds=self.lifetime), token)

    def _import(self, request):
        assert request.token == b"moved" and self.telegram.link.key != self._shown_on.key
        return types.auth.LoginTokenSuccess(self._first_step_done())

    def _first_step_done(self):
        if self.password:
            self._halfway.add(self.telegram.link.key)
            raise RpcError(401, "SESSION_PASSWORD_NEEDED")
        return self._authorise()

    def _authorise(self):
        self.telegram.owners[self.telegram.link.key] = self.owner
        return types.auth.Authorization(self.owner)

    def _challenge(self, _):
        """https://core.telegram.org/api/srp"""
        first, second = SALTS
        inner = sha(second, sha(first, self.password.encode(), first), second)
        secret = int.from_bytes(sha(second, hashlib.pbkdf2_hmac("sha512", inner, first, 100_000), second))
        self._verifier, self._b = pow(G, secret, P), secrets.randbits(256)
        self._ours = (int.from_bytes(sha(P, G)) * self._verifier + pow(G, self._b, P)) % P
        algo = types.PasswordKdfAlgoSHA256SHA256PBKDF2HMACSHA512iter100000SHA256ModPow(*SALTS, G, PRIME)
        current = {"has_password": True, "current_algo": algo, "srp_B": self._ours.to_bytes(256), "srp_id": 7}
        return types.account.Password(algo, types.SecurePasswordKdfAlgoUnknown(), b"", **current)

    def _check_password(self, request):
        assert self.telegram.link.key in self._halfway and request.password.srp_id == 7
        theirs = int.from_bytes(request.password.A)
        shared = pow(theirs * pow(self._verifier, int.from_bytes(sha(theirs, self._ours)), P), self._b, P)
        group = bytes(a ^ b for a, b in zip(sha(P), sha(G), strict=True))
        if sha(group, *map(sha, SALTS), theirs, self._ours, sha(shared)) != request.password.M1:
            raise RpcError(400, "PASSWORD_HASH_INVALID")
        return self._authorise()

    def _log_out(self, _):
        if not self.telegram.owners.pop(self.telegram.link.key, None):
            raise RpcError(401, "AUTH_KEY_UNREGISTERED")
        return types.auth.LoggedOut()
