"""Small edits to a pod's manifest, in place.

A template is checked only when its pod is created. So these pass over what is malformed, and leave
it for the API server to name.
"""

from collections.abc import Iterable

from shared.api.objects import objects_in
from shared.api.resources import Json


def containers(pod: Json, *, init: bool = False) -> list[Json]:
    """The regular containers, and with `init` the init containers too."""
    kinds = ("initContainers", "containers") if init else ("containers",)
    return [each for kind in kinds for each in objects_in(pod["spec"], kind)]


def append(parent: Json, field: str, *items: Json) -> None:
    present = parent.get(field) or []
    if isinstance(present, list):
        parent[field] = [*present, *items]


def add_env(targets: Iterable[Json], **variables: object) -> None:
    for container in targets:
        append(container, "env", *({"name": k, "value": str(v)} for k, v in variables.items()))


def add_port(targets: Iterable[Json], name: str, number: int) -> None:
    for container in targets:
        if all(port.get("containerPort") != number for port in objects_in(container, "ports")):
            append(container, "ports", {"name": name, "containerPort": number})


def add_volume(pod: Json, volume: Json, mount: Json, *, init: bool) -> None:
    append(pod["spec"], "volumes", volume)
    for container in containers(pod, init=init):
        append(container, "volumeMounts", {"name": volume["name"]} | mount)
