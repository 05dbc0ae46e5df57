"""The certificates by which OPC UA applications know each other."""

import os
import socket
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from asyncua.crypto import cert_gen
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from softassay.errors import ConflictError, InvalidInputError
from softassay.plant.settings import PlantSettings

_DAYS = 3650
_PEM = b"-----BEGIN"


@dataclass(frozen=True)
class Identity:
    """Our certificate and key, as DER. Peers refuse an application whose URI is not its certificate's."""

    certificate: bytes
    private_key: bytes
    uri: str


def default_uri() -> str:
    """Return the URI that names this installation."""
    return f"urn:{socket.gethostname()}:softassay"


def read_certificate(path: Path) -> bytes:
    """Return a PEM or DER file's certificate as DER."""
    try:
        data = path.read_bytes()
        load = x509.load_pem_x509_certificate if _PEM in data else x509.load_der_x509_certificate
        return load(data).public_bytes(Encoding.DER)
    except OSError as error:
        raise InvalidInputError(f"The certificate {path} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise InvalidInputError(f"{path} is not a certificate. Export it as DER or PEM.") from None


def identity_of(settings: PlantSettings) -> Identity | None:
    """Read our own certificate and key, if they are set."""
    if settings.opcua_certificate is None or (path := settings.opcua_private_key) is None:
        return None
    der = read_certificate(settings.opcua_certificate)
    certificate = x509.load_der_x509_certificate(der)
    try:
        data = path.read_bytes()
        load = serialization.load_pem_private_key if _PEM in data else serialization.load_der_private_key
        key = load(data, None)
    except OSError as error:
        raise InvalidInputError(f"The private key {path} cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError):
        raise InvalidInputError(f"{path} must be a private key in PEM or DER, with no passphrase.") from None
    remedy = "`softassay certificate` makes a pair that OPC UA accepts."
    if key.public_key() != certificate.public_key():
        raise InvalidInputError(f"{path} is not the key of {settings.opcua_certificate}. {remedy}")
    uris = [
        uri
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for uri in extension.value.get_values_for_type(x509.UniformResourceIdentifier)
    ]
    if not uris:
        raise InvalidInputError(f"{settings.opcua_certificate} names no application URI. {remedy}")
    return Identity(der, key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()), uris[0])


def create(folder: Path, hosts: list[str], organisation: str = "softassay") -> tuple[Path, Path]:
    """Write a self-signed certificate for this machine and `hosts`, and its key. Return both paths."""
    certificate_path, key_path = folder / "softassay.der", folder / "softassay-key.pem"
    if certificate_path.exists() or key_path.exists():
        raise ConflictError(
            f"{folder} already holds a certificate, which peers may trust. Name another folder."
        )
    if not 0 < len(organisation.encode()) <= 64:
        raise InvalidInputError("A certificate's organisation has 1 to 64 bytes. Give a short name.")
    names = [_general_name(host) for host in dict.fromkeys([socket.gethostname(), "localhost", *hosts])]
    key = cert_gen.generate_private_key()
    certificate = _signed(key, organisation, [x509.UniformResourceIdentifier(default_uri()), *names])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with open(key_path, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(cert_gen.dump_private_key_as_pem(key))
        certificate_path.write_bytes(certificate.public_bytes(Encoding.DER))
    except OSError as error:
        raise InvalidInputError(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from None
    return certificate_path, key_path


def _signed(key: RSAPrivateKey, organisation: str, names: list[x509.GeneralName]) -> x509.Certificate:
    """Make an application's certificate as OPC 10000-6, 6.2.2 asks. asyncua's would be an authority's."""
    attributes = {NameOID.COMMON_NAME: "softassay", NameOID.ORGANIZATION_NAME: organisation}
    subject = x509.Name(x509.NameAttribute(*each) for each in attributes.items())
    public, serial = key.public_key(), x509.random_serial_number()
    # A peer whose clock runs behind must not find it too new.
    start = datetime.now(UTC) - timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, public, serial, start, start + timedelta(days=_DAYS))
    identifier = x509.SubjectKeyIdentifier.from_public_key(public)
    for extension in (
        identifier,
        x509.AuthorityKeyIdentifier(identifier.digest, [x509.DirectoryName(subject)], serial),
        x509.SubjectAlternativeName(names),
        x509.BasicConstraints(ca=False, path_length=None),
        x509.KeyUsage(
            digital_signature=True, content_commitment=True, key_encipherment=True, data_encipherment=True,
            key_cert_sign=True, key_agreement=False, crl_sign=False, encipher_only=False, decipher_only=False,
        ),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]),
    ):  # fmt: skip
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(key, hashes.SHA256())


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
