"""The embedded cluster's certificate authority."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from batchyard.local.state import write_private
from shared.errors import Problem

_NAME = "batchyard-embedded-ca"
_LIFETIME = timedelta(days=100 * 365)  # The keys never leave this machine, and nothing rotates.
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


class Authority:
    """Loads the authority in `folder`, creating it the first time."""

    def __init__(self, folder: Path) -> None:
        self.certificate = folder / "ca.crt"
        self._key = ensure_key(folder / "ca.key")
        if not self.certificate.exists():
            is_authority = x509.BasicConstraints(ca=True, path_length=0)
            self._issue(folder / "ca", _NAME, is_authority, _SIGNS_CERTIFICATES)

    def issue_server(self, stem: Path, addresses: list[str], names: list[str]) -> None:
        """Writes STEM.crt and STEM.key."""
        subjects = [*map(x509.DNSName, names), *(x509.IPAddress(ip_address(a)) for a in addresses)]
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        self._issue(stem, stem.name, usage, x509.SubjectAlternativeName(subjects))

    def issue_client(self, stem: Path) -> None:
        """Writes STEM.crt and STEM.key."""
        self._issue(stem, stem.name, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]))

    def _issue(self, stem: Path, name: str, *extras: x509.ExtensionType) -> None:
        key = ensure_key(stem.with_suffix(".key"))
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={_NAME}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + _LIFETIME,
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            *extras,
        ):
            critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
            builder = builder.add_extension(extension, critical)
        pem = builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
        write_private(stem.with_suffix(".crt"), pem.decode())


def ensure_key(path: Path) -> ec.EllipticCurvePrivateKey:
    if not path.exists():
        pem = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        write_private(path, pem.decode())
    with suppress(ValueError):
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
        if isinstance(key, ec.EllipticCurvePrivateKey):
            return key
    raise Problem(f"{path} is damaged: delete {path.parent}, and new keys will be made")
