"""`ssh`: lets the job's pods log in to each other."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Annotated

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pydantic import Field

from shared.api.resources import SECRET, Json
from shared.api.volcano.job import Job
from shared.api.volcano.task import Task
from shared.errors import Problem
from workers.controllers.volcano_job.owned_resources import OwnedResource, volume_name
from workers.controllers.volcano_job.plugins.base import Plugin, Port, addresses
from workers.controllers.volcano_job.plugins.svc import check_hostnames
from workers.controllers.volcano_job.pod_edits import add_volume

_ROOTS_FOLDER = "/root/.ssh"
_FILES = ("id_rsa", "id_rsa.pub", "authorized_keys", "config")


class Ssh(Plugin):
    ssh_key_file_path: Annotated[str, Field(pattern=r"^/[^:]*$")] = _ROOTS_FOLDER
    ssh_private_key: str = Field(default="", repr=False)
    ssh_public_key: str = ""
    ssh_port: Port = 22

    def check(self, job: Job) -> None:
        if bool(self.ssh_private_key) != bool(self.ssh_public_key):
            raise Problem("give both --ssh-private-key and --ssh-public-key, or neither")
        check_hostnames(job)

    def change_pod(self, job: Job, task: Task, index: int, pod: Json) -> None:
        name = f"{job.metadata.name}-ssh"
        secret = {
            "secretName": name,
            "items": [{"key": file, "path": f".ssh/{file}"} for file in _FILES],
            # The files belong to root, so another user can read them only if everyone can.
            "defaultMode": 0o600 if self.ssh_key_file_path == _ROOTS_FOLDER else 0o644,
        }
        mount = {"mountPath": self.ssh_key_file_path, "subPath": ".ssh"}
        add_volume(pod, {"name": volume_name(name), "secret": secret}, mount, init=True)

    def owned_resources(self, job: Job) -> Iterator[OwnedResource]:
        lines = ["StrictHostKeyChecking no", "UserKnownHostsFile /dev/null"]
        for task in job.spec.tasks:
            for hostname, address in addresses(job, task).items():
                lines += [f"Host {hostname}", f"  HostName {address}", f"  Port {self.ssh_port}"]
        config = _secret_data({"config": "\n".join(lines) + "\n"})
        yield OwnedResource(SECRET, f"{job.metadata.name}-ssh", updated=config, generate=self._keys)

    def _keys(self) -> Json:
        supplied = self.ssh_private_key, self.ssh_public_key
        private, public = supplied if all(supplied) else _new_key_pair()
        return _secret_data({"id_rsa": private, "id_rsa.pub": public, "authorized_keys": public})


def _new_key_pair() -> tuple[str, str]:
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    private = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    public = key.public_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    return private.decode(), public.decode() + "\n"


def _secret_data(files: dict[str, str]) -> Json:
    return {"data": {name: b64encode(text.encode()).decode() for name, text in files.items()}}
