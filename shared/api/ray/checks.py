"""What is wrong with a Ray spec that the API server could not see."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from pydantic import BaseModel, ValidationError

from shared.api.quantities import parse_quantity
from shared.api.ray.cluster import RayClusterSpec
from shared.api.ray.deletion import DeletionPolicy, DeletionRule
from shared.api.ray.groups import HEAD_GROUP, MAX_WORKERS, Group, pod_set_name
from shared.api.ray.job import RunSpec, SubmissionMode
from shared.api.ray.submission import submission_request
from shared.api.resources import Json
from shared.errors import Problem

_RESOURCE_PARAMS = ("num-cpus", "num-gpus", "memory", "resources")
_POD_LISTS = {"containers": "name", "initContainers": "name", "volumes": "name"}
_CONTAINER_LISTS = {"env": "name", "volumeMounts": "mountPath", "ports": "containerPort"}


class _Metadata(BaseModel):
    name: str | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None


class _Port(BaseModel):
    name: str | None = None
    port: int


class _ServiceSpec(BaseModel):
    ports: list[_Port] | None = None


class _Service(BaseModel):
    """The API server checks a Service in full. This covers only the parts that we read."""

    metadata: _Metadata | None = None
    spec: _ServiceSpec | None = None


def cluster_problem(spec: RayClusterSpec) -> str:
    return next(_cluster_problems(spec), "")


def job_problem(spec: RunSpec, *, repeats_in_place: bool = False) -> str:
    return next(_job_problems(spec, repeats_in_place), "")


def _cluster_problems(spec: RayClusterSpec) -> Iterator[str]:
    workers = spec.worker_group_specs
    autoscales = spec.enable_in_tree_autoscaling
    is_v2 = autoscales and spec.autoscaler_options.version == "v2"
    titled = [("headGroupSpec", spec.head_group_spec)]
    for title, group in [*titled, *((f"group {each.group_name}", each) for each in workers)]:
        yield from (f"{title}: {problem}" for problem in _group_problems(group))
        if is_v2 and not group.never_restarts:
            yield f"{title}: version v2 of the autoscaler needs restartPolicy Never"
    names = Counter(map(pod_set_name, [HEAD_GROUP, *(group.group_name for group in workers)]))
    for name in (name for name, count in names.items() if count > 1):
        yield f"two groups are called {name}: rename one"
    if sum(group.desired_pods for group in workers) > MAX_WORKERS:
        yield f"the groups have more than {MAX_WORKERS} pods together: lower their replicas"
    if autoscales and any(group.suspend for group in workers):
        yield "a worker group cannot be suspended under autoscaling"
    if spec.autoscaler_options.version == "v1" and any(g.idle_timeout_seconds for g in workers):
        yield "a group's idleTimeoutSeconds needs version v2 of the autoscaler"
    if not spec.head_group_spec.ray_start_params.get("port", "0").isdecimal():
        yield "headGroupSpec: rayStartParams.port must be a number"
    try:
        _Service.model_validate(spec.head_group_spec.head_service or {}, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        why = "it must be a mapping" if first["type"] == "model_type" else first["msg"]
        yield f"headGroupSpec.headService.{'.'.join(map(str, first['loc']))}: {why}"


def _group_problems(group: Group) -> Iterator[str]:
    if problem := _template_problem(group.template.spec):
        yield problem
        return
    if "labels" in group.ray_start_params:
        yield "use the group's labels in place of rayStartParams.labels"
    if group.resources and any(name in group.ray_start_params for name in _RESOURCE_PARAMS):
        yield f"give resources, or {', '.join(_RESOURCE_PARAMS)} in rayStartParams, not both"
    amounts = list(group.resources.values())
    for container in group.template.spec["containers"]:
        resources = container.get("resources") or {}
        for side in ("requests", "limits"):
            amounts += (resources.get(side) or {}).values()
    try:
        for amount in amounts:
            parse_quantity(amount)
    except Problem as problem:
        yield str(problem)


def _template_problem(pod: Json) -> str:
    """The API server checks a pod in full. This covers only the parts that we add to."""
    if not pod.get("containers"):
        return "the template has no container"
    if problem := _list_problem(pod, _POD_LISTS):
        return problem
    for container in [*pod["containers"], *(pod.get("initContainers") or [])]:
        if problem := _list_problem(container, _CONTAINER_LISTS):
            return problem
        resources = container.get("resources") or {}
        if not isinstance(resources, dict) or not all(
            isinstance(resources.get(side) or {}, dict) for side in ("requests", "limits")
        ):
            return "a container's resources, and their requests and limits, must be mappings"
    return ""


def _list_problem(parent: Json, required_keys: dict[str, str]) -> str:
    for name, key in required_keys.items():
        items = parent.get(name) or []
        if not isinstance(items, list) or not all(isinstance(i, dict) and key in i for i in items):
            return f"the template's {name} must be a list, and each item needs a {key}"
    return ""


def _job_problems(spec: RunSpec, repeats_in_place: bool) -> Iterator[str]:
    cluster = None if spec.selected_cluster else spec.ray_cluster_spec
    mode, submitter = spec.submission_mode, spec.submitter_pod_template
    if cluster:
        yield from (f"rayClusterSpec: {problem}" for problem in _cluster_problems(cluster))
        if cluster.suspend:
            yield "rayClusterSpec.suspend would keep the job from starting: use the job's suspend"
        if mode == SubmissionMode.SIDECAR and not cluster.head_group_spec.never_restarts:
            yield "in SidecarMode, the head's restartPolicy must be Never"
    if submitter and (problem := _template_problem(submitter.spec)):
        yield f"submitterPodTemplate: {problem}"
    elif not spec.entrypoint.strip() and _submits_entrypoint(spec):
        yield "the entrypoint is empty: give the driver's command"
    if repeats_in_place and mode == SubmissionMode.INTERACTIVE:
        yield "a job in InteractiveMode cannot have a schedule"
    try:
        submission_request(spec, "")
    except Problem as problem:
        yield str(problem)
    yield from _deletion_problems(spec, repeats_in_place)


def _deletion_problems(spec: RunSpec, repeats_in_place: bool) -> Iterator[str]:
    if spec.deletion_strategy is None:
        return
    policies = spec.deletion_strategy.policies
    autoscales = spec.ray_cluster_spec and spec.ray_cluster_spec.enable_in_tree_autoscaling
    if spec.selected_cluster and policies & {DeletionPolicy.CLUSTER, DeletionPolicy.WORKERS}:
        yield "a job with a clusterSelector cannot use DeleteCluster or DeleteWorkers"
    if autoscales and DeletionPolicy.WORKERS in policies:
        yield "DeleteWorkers cannot be used under autoscaling"
    if spec.shutdown_after_job_finishes and DeletionPolicy.NONE in policies:
        yield "DeleteNone contradicts shutdownAfterJobFinishes: remove one"
    if repeats_in_place and DeletionPolicy.SELF in policies:
        yield "DeleteSelf would delete the schedule: use DeleteCluster, or a RayCronJob"
    rules = sorted(spec.deletion_strategy.deletion_rules, key=lambda rule: rule.policy.severity)
    for milder, harsher in combinations(rules, 2):
        if _applies_to(milder) != _applies_to(harsher):
            continue
        if milder.policy == harsher.policy:
            yield f"two deletionRules have {milder.policy} for {_applies_to(milder)}: remove one"
        elif milder.condition.ttl_seconds > harsher.condition.ttl_seconds:
            yield f"{milder.policy} would come after {harsher.policy}: lower its ttlSeconds"


def _submits_entrypoint(spec: RunSpec) -> bool:
    submitter = spec.submitter_pod_template
    has_own_command = submitter and submitter.spec["containers"][0].get("command")
    return spec.submission_mode != SubmissionMode.INTERACTIVE and not has_own_command


def _applies_to(rule: DeletionRule) -> str | None:
    return rule.condition.job_status or rule.condition.job_deployment_status
