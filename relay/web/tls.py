"""The certificate for the LAN: the owner's, or one that we sign ourselves."""

import contextlib
import fcntl
import socket
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from sidecar.addresses import literal
from sidecar.errors import RefusedError
from sidecar.files import move_file, replace_file

PEM, SIOCGIFADDR = serialization.Encoding.PEM, 0x8915
NOT_THE_LAN = ("lo", "docker", "br-", "veth", "virbr")
LIFETIME, RENEW_BEFORE = timedelta(days=820), timedelta(days=30)  # Apple's systems refuse more than 825


@dataclass(frozen=True)
class Certificate:
    path: Path  # with its key
    names: list[str]
    fingerprint: str
    ends: datetime

    @classmethod
    def read(cls, path: Path) -> "Certificate":
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path, password="")
            first = x509.load_pem_x509_certificates(path.read_bytes())[0]
            names = first.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        except (OSError, ValueError, x509.ExtensionNotFound) as error:
            raise RefusedError(
                "Give PEM with a certificate that names its hosts, and its own key with no passphrase: "
                "`cat fullchain.pem privkey.pem`."
            ) from error
        plain = [name for each in names if "*" not in (name := str(each.value).lower())]
        return cls(path, plain, first.fingerprint(hashes.SHA256()).hex(":").upper(), first.not_valid_after_utc)


def keep(path: Path, pem: str) -> None:
    """A wrong one does not replace the one that works."""
    replace_file(draft := path.with_suffix(".draft"), pem.encode(errors="replace"))
    try:
        Certificate.read(draft)
        move_file(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def self_signed(path: Path, hosts: list[str]) -> Certificate:
    """It is kept while it covers our names, since a new one makes every browser warn again."""
    here = socket.gethostname().lower().partition(".")[0].encode("ascii", "ignore").decode() or "localhost"
    names = list(dict.fromkeys([*hosts, *_addresses(), here, f"{here}.local", "localhost", "127.0.0.1"]))
    now = datetime.now(UTC)
    with contextlib.suppress(RefusedError):
        if set(names) <= set((kept := Certificate.read(path)).names) and kept.ends > now + RENEW_BEFORE:
            return kept
    key, us = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=relayctl")
    builder = x509.CertificateBuilder(
        us, us, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + LIFETIME
    )
    covered = [x509.IPAddress(ip_address(each)) if literal(each) else x509.DNSName(each) for each in names]
    for extension in (x509.SubjectAlternativeName(covered), x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH])):
        builder = builder.add_extension(extension, critical=False)
    secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    replace_file(path, builder.sign(key, hashes.SHA256()).public_bytes(PEM) + secret)
    return Certificate.read(path)


def _addresses() -> list[str]:
    """Only Linux tells them this way. Elsewhere there is the host's name, and `--host`."""
    found = []
    with socket.socket() as probe:
        for _, name in socket.if_nameindex():
            with contextlib.suppress(OSError):
                if not name.startswith(NOT_THE_LAN):
                    found.append(
                        socket.inet_ntoa(fcntl.ioctl(probe, SIOCGIFADDR, name.encode().ljust(40, b"\0"))[20:24])
                    )
    return found
