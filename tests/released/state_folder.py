"""Saves an embedded cluster's folder as a record, and makes such a folder again.

The record has no private key and none of etcd's files. New keys are made in the form that the
release used, and the release's version of etcd is given the saved objects.
"""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from shared.api.resources import POD, VOLUME_CLAIM, Resource
from shared.api.volcano.job import JOB
from shared.kube.client import Kube
from tests.released import backup
from tests.support.cli import Cli
from tests.support.jobs import job, script, task

_VOLUME = Resource("v1", "PersistentVolume", "persistentvolumes", namespaced=False)
_NOT_SAVED = ("etcd", "run", "logs", "lock", "kubeconfig")
_CERTIFICATE = "keys/ca.crt"


@contextmanager
def up(home, scratch):
    with Cli(scratch, BATCHYARD_HOME=home) as cli:
        try:
            started = cli("up", "--detach")
            assert started.code == 0, started.err
            kube = Kube.connect(str(home / "kubeconfig"))
            yield SimpleNamespace(cli=cli, kube=kube, directions=started.out)
        finally:
            cli("down")


def job_with_volume(name, text, **volume):
    pod = script(text, automountServiceAccountToken=False)
    return job(task(pod=pod), name=name, volumes=[{"mountPath": "/data", **volume}])


def save(home, scratch):
    """Runs a job that writes to its log and to a volume, and saves what that leaves."""
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    writer = job_with_volume("writer", "echo logged; echo kept > /data/result", volumeClaim=claim)
    with up(home, scratch) as cluster:
        submitted = cluster.cli("submit", "-", "--wait", stdin=[writer])
        assert submitted.code == 0, submitted.out + submitted.err
        kinds = (JOB, POD, VOLUME_CLAIM, _VOLUME)
        found = [(resource, obj) for resource in kinds for obj in cluster.kube.list(resource)]
    files = {
        str(path.relative_to(home)): path.read_text()
        for path in home.rglob("*")
        if path.is_file() and path.relative_to(home).parts[0] not in _NOT_SAVED
    }
    keys = sorted(name for name, text in files.items() if "PRIVATE KEY" in text)
    for name in keys:
        text = files.pop(name)
        key = serialization.load_pem_private_key(text.encode(), None)
        assert (key.curve.name, _pem(key)) == ("secp256r1", text), "`restore` makes other keys"
    return backup.save(home, found) | {"files": files, "keys": keys}


def restore(record, home):
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in record["keys"]}
    files = record["files"] | {name: _pem(key) for name, key in keys.items()}
    files[_CERTIFICATE] = _signed_again(files[_CERTIFICATE], keys["keys/ca.key"])
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    return files, backup.restore(record, home)


def _pem(key):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


def _signed_again(pem, key):
    """The release's certificate authority, with its name and its constraints, for a new key."""
    saved, now = x509.load_pem_x509_certificate(pem.encode()), datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=saved.issuer,
        subject_name=saved.subject,
        public_key=key.public_key(),
        serial_number=saved.serial_number,
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + (saved.not_valid_after_utc - saved.not_valid_before_utc),
        extensions=[each for each in saved.extensions if each.critical],
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()
