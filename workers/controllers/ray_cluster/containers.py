"""Finds the container that runs Ray, and adds to one without overriding what its author wrote."""

from collections.abc import Iterable

from shared.api.resources import Json

RAY_CONTAINER_ANNOTATION = "batchyard.io/ray-container"
START_COMMAND_VARIABLE = "KUBERAY_GEN_RAY_START_CMD"


def ray_container_name(pod: Json) -> str:
    """It is first in the template, but a webhook may have put a sidecar before it in the pod.

    The pods of KubeRay and of batchyard 0.1 lack the annotation, and have only the variable.
    """
    annotated = pod["metadata"].get("annotations", {}).get(RAY_CONTAINER_ANNOTATION)

    def likelihood(container: Json) -> tuple[bool, bool]:
        names = (variable["name"] for variable in container.get("env") or [])
        return container["name"] == annotated, START_COMMAND_VARIABLE in names

    return str(max(pod["spec"]["containers"], key=likelihood)["name"])


def variables(**values: str) -> list[Json]:
    return [{"name": name, "value": value} for name, value in values.items()]


def from_pod(**field_paths: str) -> list[Json]:
    return [
        {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}
        for name, path in field_paths.items()
    ]


def add_env(container: Json, defaults: Iterable[Json]) -> None:
    env = container.get("env") or []
    given = {variable["name"] for variable in env}
    container["env"] = [*env, *(each for each in defaults if each["name"] not in given)]


def add_volume(pod: Json, container: Json, volume: Json, path: str) -> Json:
    """Returns the container's mount at `path`, which may be one that it already had."""
    mounts = container["volumeMounts"] = container.get("volumeMounts") or []
    mount: Json | None = next((each for each in mounts if each["mountPath"] == path), None)
    if mount is None:
        mounts.append(mount := {"name": volume["name"], "mountPath": path})
        volumes = pod["volumes"] = pod.get("volumes") or []
        if all(each["name"] != volume["name"] for each in volumes):
            volumes.append(volume)
    return mount


def resources_of(container: Json, side: str) -> Json:
    return (container.get("resources") or {}).get(side) or {}


def same_resources(cpu: str, memory: str) -> Json:
    return {side: {"cpu": cpu, "memory": memory} for side in ("requests", "limits")}


def literally(text: str) -> str:
    """For a command, argument or variable, in which the kubelet would expand `$(NAME)`."""
    return text.replace("$", "$$")
