"""Builds the objects that run a command: a Volcano Job, and ConfigMaps for its folder. No I/O."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from batchyard.cli.run.values import Array
from shared.api.kueue.common import GROUP, QUEUE_LABEL
from shared.api.resources import CONFIG_MAP, Json
from shared.api.volcano.array import (
    ARRAY_ANNOTATION,
    ARRAY_INDEX_LABEL,
    MAX_RUNNING_ANNOTATION,
)
from shared.api.volcano.job import (
    CONFIG_MAPS_ANNOTATION,
    INDEX_LABEL,
    JOB,
    JOB_NAME_LABEL,
    pod_name,
)

TASK = "main"
WORKDIR = "/workdir"
ARRAY_INDEX_VARIABLE = "BATCHYARD_ARRAY_INDEX"

_MASTER_PORT = 29500
_ARCHIVE = "/workdir-archive"
_PART_BYTES = 180 << 10
"""`kubectl apply` copies an object, in base64, into an annotation of at most 256 KiB."""


@dataclass(frozen=True)
class RunSpec:
    name: str
    command: Sequence[str]
    image: str
    namespace: str | None = None
    queue: str | None = None
    priority: str | None = None
    gpus: int = 0
    cpu: str | None = None
    memory: str | None = None
    seconds: int | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    nodes: int | None = None
    same: str | None = None
    """The node label of a topology's level."""
    array: Array | None = None
    archive: bytes = b""
    """The folder to run in, as a gzipped tar file."""


def job_manifest(run: RunSpec) -> Json:
    task: Json = {"name": TASK, "replicas": run.nodes or 1}
    spec: Json = {}
    template: Json = {"spec": _pod_spec(run)}
    annotations = _present({CONFIG_MAPS_ANNOTATION: ",".join(_parts(run))})
    if run.array:
        # It starts once one pod fits, and completes only if every pod succeeds.
        task |= {"replicas": run.array.size, "minAvailable": 1}
        spec |= {"minAvailable": 1, "minSuccess": run.array.size}
        template = {"metadata": {"annotations": {ARRAY_ANNOTATION: run.array.indexes}}} | template
        if run.array.max_running:
            annotations[MAX_RUNNING_ANNOTATION] = str(run.array.max_running)
    elif run.seconds:
        spec["activeDeadlineSeconds"] = run.seconds
    if run.nodes:
        spec |= _gang_fields(run)
    spec["tasks"] = [task | {"template": template}]
    return JOB.manifest(_metadata(run, run.name, _labels(run), annotations), spec=spec)


def config_map_manifests(run: RunSpec) -> list[Json]:
    return [
        CONFIG_MAP.manifest(
            _metadata(run, name, {JOB_NAME_LABEL: run.name}, {}),
            immutable=True,
            binaryData={f"part-{number:03}": base64.b64encode(part).decode()},
        )
        for number, (name, part) in enumerate(_parts(run).items())
    ]


def _metadata(run: RunSpec, name: str, labels: Json, annotations: Json) -> Json:
    fields = {"namespace": run.namespace, "labels": labels, "annotations": annotations}
    return {"name": name} | _present(fields)


def _labels(run: RunSpec) -> Json:
    limit = run.seconds and not run.array and str(run.seconds)
    return _present(
        {
            QUEUE_LABEL: run.queue,
            f"{GROUP}/priority-class": run.priority,
            f"{GROUP}/max-exec-time-seconds": limit,
        }
    )


def _gang_fields(run: RunSpec) -> Json:
    """The others would wait for a failed pod for ever, so its failure ends the job.

    The first restart reaches maxRetry. One for a drained or lost node is not counted, and happens.
    """
    fields: Json = {
        "plugins": {"svc": ["--publish-not-ready-addresses=true", "--inject-hosts-env=false"]},
        "maxRetry": 1,
        "policies": [{"events": ["PodFailed", "PodEvicted"], "action": "RestartJob"}],
    }
    if run.same:
        fields["networkTopology"] = {"mode": "hard", "highestTierName": run.same}
    return fields


def _pod_spec(run: RunSpec) -> Json:
    container: Json = {
        "name": TASK,
        "image": run.image,
        "command": list(map(_literal, run.command)),
        "env": _env(run),
    }
    limits = _present({"memory": run.memory, "nvidia.com/gpu": run.gpus})
    requests = _present({"cpu": run.cpu}) | limits
    container |= _present({"resources": _present({"requests": requests, "limits": limits})})
    spec: Json = {"restartPolicy": "Never", "containers": [container]}
    if run.array and run.seconds:
        spec["activeDeadlineSeconds"] = run.seconds  # As in Slurm, the limit is each index's.
    if run.archive:
        _add_workdir(run, spec, container)
    if run.gpus or run.nodes:
        # NCCL and PyTorch's data loaders need more than a container's usual 64 MiB.
        _mount(spec, container, {"name": "shm", "emptyDir": {"medium": "Memory"}}, "/dev/shm")
    return spec


def _env(run: RunSpec) -> list[Json]:
    # Python holds back what it prints to a pipe, so its log could not be followed.
    values: dict[str, object] = {"PYTHONUNBUFFERED": 1}
    from_labels = {ARRAY_INDEX_VARIABLE: ARRAY_INDEX_LABEL} if run.array else {}
    if run.nodes:
        # torchrun reads each of its flags from PET_FLAG. The others serve a script run without it.
        master = f"{pod_name(run.name, TASK, 0)}.{run.name}"
        values |= {"MASTER_ADDR": master, "MASTER_PORT": _MASTER_PORT, "WORLD_SIZE": run.nodes}
        values |= {"PET_MASTER_ADDR": master, "PET_MASTER_PORT": _MASTER_PORT}
        values |= {"PET_NNODES": run.nodes, "PET_NPROC_PER_NODE": run.gpus or 1}
        from_labels |= dict.fromkeys(("RANK", "NODE_RANK", "PET_NODE_RANK"), INDEX_LABEL)
    elif run.gpus:
        values["PET_NPROC_PER_NODE"] = run.gpus
    variables: dict[str, Json] = {
        name: {"valueFrom": {"fieldRef": {"fieldPath": f"metadata.labels['{key}']"}}}
        for name, key in from_labels.items()
    }
    for name, value in (values | dict(run.env)).items():
        variables[name] = {"value": _literal(str(value))}
    return [{"name": name} | source for name, source in variables.items()]


def _add_workdir(run: RunSpec, spec: Json, container: Json) -> None:
    # Its requests equal the main container's, so they satisfy a ResourceQuota and add nothing.
    unpack: Json = {
        "name": "unpack",
        "image": run.image,
        "command": ["sh", "-c", f"cat {_ARCHIVE}/part-* | tar -xzpof - -C {WORKDIR}"],
        "volumeMounts": [{"name": "workdir", "mountPath": WORKDIR}],
    } | _present({"resources": container.get("resources")})
    sources = [{"configMap": {"name": name}} for name in _parts(run)]
    _mount(spec, unpack, {"name": "archive", "projected": {"sources": sources}}, _ARCHIVE)
    _mount(spec, container, {"name": "workdir", "emptyDir": {}}, WORKDIR)
    container["workingDir"] = WORKDIR
    spec["initContainers"] = [unpack]


def _mount(spec: Json, container: Json, volume: Json, path: str) -> None:
    spec.setdefault("volumes", []).append(volume)
    container.setdefault("volumeMounts", []).append({"name": volume["name"], "mountPath": path})


def _parts(run: RunSpec) -> dict[str, bytes]:
    """The names hold a digest, so a job never unpacks the folder of an earlier one of its name."""
    digest = hashlib.sha256(run.archive).hexdigest()[:8]
    return {
        f"{run.name}-workdir-{digest}-{number}": run.archive[start : start + _PART_BYTES]
        for number, start in enumerate(range(0, len(run.archive), _PART_BYTES))
    }


def _literal(text: str) -> str:
    """Kubernetes expands `$(NAME)` in commands and variables, and turns `$$` into `$`."""
    return text.replace("$", "$$")


def _present(fields: Mapping[str, object]) -> Json:
    return {name: value for name, value in fields.items() if value}
