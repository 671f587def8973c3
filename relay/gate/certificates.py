"""The gate's own certificate authority. Its key exists only in memory, and only sandboxes are told to trust it."""

import functools
import os
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from sidecar.addresses import literal

PEM = serialization.Encoding.PEM
SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


class Authority:
    def __init__(self) -> None:
        self._key, self._server_key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
        self._name = _name("relayctl gate")
        self.certificate = self._sign(
            self._name, self._key, x509.BasicConstraints(True, 0), SIGNS_CERTIFICATES
        ).decode()
        self.context = functools.lru_cache(64)(self._context)

    def _context(self, host: str) -> ssl.SSLContext:
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(host)) if literal(host) else x509.DNSName(host)])
        key = self._server_key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with os.fdopen(os.memfd_create("certificate"), "wb", buffering=0) as file:  # `ssl` reads only from a path
            file.write(self._sign(_name(host[:64]), self._server_key, names) + key)
            context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
        return context

    def _sign(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        now = datetime.now(UTC)
        lifetime = now - timedelta(days=1), now + timedelta(days=3650)
        builder = x509.CertificateBuilder(self._name, subject, key.public_key(), x509.random_serial_number(), *lifetime)
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(PEM)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
