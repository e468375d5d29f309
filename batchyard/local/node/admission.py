"""Which pods the node refuses, and why."""

from collections.abc import Iterator
from typing import NamedTuple

from shared.api.resources import Json

VOLUME_KINDS = (
    "configMap",
    "downwardAPI",
    "emptyDir",
    "hostPath",
    "persistentVolumeClaim",
    "projected",
    "secret",
)

# The API server mounts this in nearly every pod, and few of them read it.
_AUTOMATIC_VOLUME = "kube-api-access-"


class Failure(NamedTuple):
    reason: str
    message: str


def refusal(pod: Json, why_plain: str | None) -> Failure | None:
    """`why_plain` is the reason that pods get no namespaces here, if they get none."""
    spec = pod["spec"]
    containers = [*spec.get("initContainers", []), *spec["containers"]]
    for container in containers:
        if not container.get("command"):
            return Failure(
                "NoCommand",
                f"container {container['name']} has no command, and the embedded cluster ignores "
                "images, so it has no entrypoint either: set `command`",
            )
    for volume in spec.get("volumes", []):
        if not any(kind in volume for kind in VOLUME_KINDS):
            kind = next(key for key in volume if key != "name")
            return Failure(
                "UnsupportedVolume",
                f"volume {volume['name']} is a {kind}, and the embedded cluster mounts only "
                + ", ".join(VOLUME_KINDS),
            )
    if why_plain and (need := next(_needs_of_namespaces(spec, containers), None)):
        return Failure(
            "NeedsNamespaces",
            f"{need}, but pods here are plain processes, because this machine does not allow "
            f"user namespaces ({why_plain})",
        )
    return None


def _needs_of_namespaces(spec: Json, containers: list[Json]) -> Iterator[str]:
    for container in containers:
        for mount in container.get("volumeMounts", []):
            if not mount["name"].startswith(_AUTOMATIC_VOLUME):
                yield f"container {container['name']} mounts volume {mount['name']}"
        if container.get("ports"):
            yield f"container {container['name']} has ports, which would be open on the host"
    if spec.get("subdomain") or spec.get("hostAliases"):
        yield "the pod needs names on a pod network"
