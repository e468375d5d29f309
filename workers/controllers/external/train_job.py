"""A TrainJob has no templates of its own: Kubeflow's trainer makes a JobSet from its runtime.

This works out the parts of that JobSet that are charged. It does no I/O.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import orjson

from shared.api.batch import BEFORE_START_ANNOTATION
from shared.api.described import fields
from shared.api.described.fields import PodGroup, UnreadableJob, holds, value_at
from shared.api.kueue.common import GROUP
from shared.api.kueue.workload import PodSet
from shared.api.objects import objects_in, pick
from shared.api.resources import Json
from workers.controllers.external import templates
from workers.controllers.external.decide import FORGET_PATCH, DescribedJob, noting
from workers.jobframework.pod_sets import reduce_template

_MANAGER = f"{GROUP}/manager"
"""The entry of `runtimePatches` that holds the flavors. Kueue uses the same one."""
_STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"
_NODE = "node"
_JOBS = "template.spec.replicatedJobs.*"


@dataclass(frozen=True)
class TrainJob(DescribedJob):
    runtime: Json | None = None
    """Not needed while `needs_runtime` is false."""

    @property
    def needs_runtime(self) -> bool:
        return self._started_with is None

    @property
    def is_started(self) -> bool:
        return self._started_with is not None

    @cached_property
    def groups(self) -> list[PodGroup]:
        return fields.pod_groups(self.kind, self._job_set)

    @property
    def may_restart(self) -> bool:
        return holds(self.kind.may_restart, self._job_set)

    def start_patches(self, placed: Mapping[str, Json], admitted: int) -> list[Json]:
        """The trainer's webhook lets `runtimePatches` change only while the job stays suspended."""
        jobs = [
            {"name": g.given_name, "template": {"spec": {"template": _patch_of(g, placed[g.name])}}}
            for g in self.groups
            if g.name in placed
        ]
        ours = {"template": {"spec": {"replicatedJobs": jobs}}}
        patches = [*self._authors_patches, {"manager": _MANAGER, "trainingRuntimeSpec": ours}]
        resume = self.suspend_patch(False) | self.adoption_patch([])
        return [{"spec": {"runtimePatches": patches}}, resume]

    def adoption_patch(self, pod_sets: Sequence[PodSet]) -> Json:
        """The JobSet is noted, because a running job does not follow changes to its runtime."""
        return noting({"jobSet": self._job_set["spec"]})

    def restore_patch(self) -> Json:
        return FORGET_PATCH | {"spec": {"runtimePatches": self._authors_patches or None}}

    @property
    def _authors_patches(self) -> list[Json]:
        patches = objects_in(self.obj["spec"], "runtimePatches")
        return [each for each in patches if each.get("manager") != _MANAGER]

    @cached_property
    def _started_with(self) -> Json | None:
        try:
            noted = value_at(orjson.loads(self.annotations[BEFORE_START_ANNOTATION]), "jobSet")
        except (KeyError, orjson.JSONDecodeError):
            return None
        return noted if isinstance(noted, dict) else None

    @cached_property
    def _job_set(self) -> Json:
        if self._started_with is not None:
            return {"spec": self._started_with}
        if self.runtime is None:
            reference = self.obj["spec"]["runtimeRef"]
            kind = reference.get("kind", "ClusterTrainingRuntime")
            raise UnreadableJob(f"the {kind} {reference['name']} does not exist: create it")
        runtime = self.runtime.get("spec", {})
        jobs = [self._render(job, runtime) for _, job in fields.find(runtime, _JOBS)]
        policy = pick(value_at(runtime, "template.spec") or {}, "failurePolicy")
        return {"spec": {"replicatedJobs": jobs} | policy}

    def _render(self, job: Json, runtime: Json) -> Json:
        step = (value_at(job, "template.metadata.labels") or {}).get(_STEP_LABEL)
        trainer, policy = self.obj["spec"].get("trainer", {}), runtime.get("mlPolicy", {})
        template = self._patched(job)
        if step == "trainer" or (
            job["name"] == _NODE and value_at(policy, "mpi.runLauncherAsNode")
        ):
            template = _with_resources(template, trainer.get("resourcesPerNode", {}))
        metadata = pick(templates.placement_of(template), "metadata")
        gates = pick(template["spec"], "priorityClassName", "schedulingGates")
        spec = reduce_template(template, "name", "image")["spec"] | gates
        job_spec = {
            "parallelism": _count(job, step, trainer, policy),
            "template": metadata | {"spec": spec},
        }
        replicas = 1 if step else job.get("replicas", 1)
        return {"name": job["name"], "replicas": replicas, "template": {"spec": job_spec}}

    def _patched(self, job: Json) -> Json:
        template: Json = {"spec": {}} | (value_at(job, "template.spec.template") or {})
        for patch in self._authors_patches:
            for _, each in fields.find(patch, f"trainingRuntimeSpec.{_JOBS}"):
                if each["name"] == job["name"]:
                    template = _merged(template, value_at(each, "template.spec.template") or {})
        return template


def _count(job: Json, step: str | None, trainer: Json, policy: Json) -> int:
    """With MPI, the trainer is the launcher, and the job's `numNodes` counts the workers."""
    asked = trainer.get("numNodes")
    if asked is not None and "mpi" in policy and job["name"] == _NODE:
        return max(asked - 1, 1) if value_at(policy, "mpi.runLauncherAsNode") else int(asked)
    if asked is not None and "mpi" not in policy and step == "trainer":
        return int(asked)
    if step == "trainer" and policy:
        return int(policy.get("numNodes", 1))
    parallelism = value_at(job, "template.spec.parallelism")
    return 1 if parallelism is None else int(parallelism)


def _with_resources(template: Json, resources: Json) -> Json:
    if not pick(resources, "requests", "limits"):
        return template
    containers = [
        each | {"resources": resources} if each.get("name") == _NODE else each
        for each in objects_in(template["spec"], "containers")
    ]
    return template | {"spec": template["spec"] | {"containers": containers}}


def _merged(template: Json, patch: Json) -> Json:
    """Maps merge and lists are replaced. A patch cannot change what a container requests."""
    merged = dict(template)
    for name, value in patch.items():
        if isinstance(value, dict):
            merged[name] = _merged(template.get(name) or {}, value)
        elif name not in ("containers", "initContainers"):
            merged[name] = value
    return merged


def _patch_of(group: PodGroup, placed: Json) -> Json:
    """Its lists are whole, since they replace the runtime's."""
    original = templates.placement_of(group.template)
    return templates.merge_patch(original, templates.placement_of(placed))
