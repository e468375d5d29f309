"""Each controller's registration.

The settings, Celery queues, CRDs, RBAC, Helm chart, `doctor`, `uninstall` and the command line's
kinds all follow from it. After a change, run `python -m deploy.update_chart`.

Code is named here and not imported, so that a command loads only what it uses and starts quickly.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from shared.api.rbac import CLUSTER, SERVED, Rule
from shared.api.resources import SYSTEM_NAMESPACE
from shared.api.scope import Scope


@dataclass(frozen=True, kw_only=True)
class Registration:
    name: str
    """The name in BATCHYARD_DISABLED_CONTROLLERS. Its Celery queue is `batchyard.NAME`."""
    controller: str
    """Its `Controller`, or a function from a `Scope` to it, as MODULE:NAME below
    `workers.controllers`."""
    needs: str | None = None
    """A controller that it cannot work without."""
    part_of: str | None = None
    """A controller whose Celery queue it shares, and with which it is disabled. So a deployment
    that lists queues or disabled controllers needs no change when this one is added."""
    crds: Sequence[str] = ()
    """Modules below `shared.api`, each of which has a `DEFINITION`."""
    queued: str | None = None
    """The `Resource` for whose objects it creates Workloads, as MODULE:NAME below `shared.api`."""
    serves_descriptions: bool = False
    """Whether it queues the described kinds, and so has the rules and commands that follow."""
    policies: str | None = None
    """The function that returns its admission policies, named in the same way."""
    enforcement: str | None = None
    """The same, for the policies that keep what has no queue label from running outside quota."""
    cli_kind: str | None = None
    """The `Kind` that lets commands take its objects, as MODULE:NAME below `batchyard.client`."""
    finalizer: str | None = None
    """One that it puts on objects, and that `uninstall` must therefore remove."""
    rules: Sequence[Rule]
    """It also has those of `needs`. Rules for its watches, CRDs and policies are derived."""


def load(name: str, package: str = "shared.api") -> Any:
    """Imports what a registration names."""
    return resolve_name(f"{package}.{name}")


def _to_reconcile(resource: str, where: str = SERVED) -> list[Rule]:
    return [
        Rule("get", resource, "confirms that it is current before acting on it", where),
        Rule("update", f"{resource}/status", "writes its status", where),
        Rule("update", f"{resource}/finalizers", "sets blockOwnerDeletion on what it owns", where),
    ]


_KUEUE = "kueue.x-k8s.io"
_TRAINER = "trainer.kubeflow.org"
_FOR_STUCK_PODS = [
    Rule("get", "nodes", "checks that a stuck pod's node is unreachable", CLUSTER),
    Rule("patch", "pods/status", "fails such a pod, if it is safe to delete by force"),
]

_JOBS = Registration(
    name="jobs",
    controller="volcano_job.controller:JOBS",
    crds=["volcano.job", "volcano.command"],
    queued="volcano.job:JOB",
    cli_kind="job_kinds:VOLCANO_JOB_KIND",
    rules=[
        *_to_reconcile("jobs.batch.volcano.sh"),
        *_FOR_STUCK_PODS,
        Rule("patch", "jobs.batch.volcano.sh", "puts back a queue label that was removed"),
        Rule("delete", "jobs.batch.volcano.sh", "ttlSecondsAfterFinished"),
        Rule("delete", "commands.bus.volcano.sh", "removes one that was carried out"),
        Rule("get list create patch delete", "pods", "runs jobs"),
        Rule("get", "pods/log", "keeps the end of a failed pod's log"),
        Rule("get create patch delete", "configmaps", "the svc plugin"),
        Rule("get create delete", "networkpolicies.networking.k8s.io", "the svc plugin"),
        Rule("get create patch delete", "services", "the svc and ray plugins"),
        Rule("get create patch delete", "secrets", "the ssh plugin"),
        Rule("get create", "persistentvolumeclaims", "a job's volumes"),
        Rule("get create patch delete", "podgroups.scheduling.volcano.sh", "Volcano's scheduler"),
    ],
)
_CRON_JOBS = Registration(
    name="cronjobs",
    controller="cron.controller:CRON_JOBS",
    needs="jobs",
    crds=["volcano.cron_job"],
    cli_kind="job_kinds:CRON_JOB_KIND",
    rules=[
        *_to_reconcile("cronjobs.batch.volcano.sh"),
        Rule("create patch", "jobs.batch.volcano.sh", "starts and adopts runs"),
    ],
)
QUOTA = Registration(
    name="quota",
    controller="admission.controller:QUOTA",
    crds=[
        *("kueue.resource_flavor", "kueue.cohort", "kueue.cluster_queue", "kueue.local_queue"),
        *("kueue.priority_class", "kueue.admission_check", "kueue.workload", "kueue.topology"),
    ],
    policies="kueue.policies:policies",
    finalizer=f"{_KUEUE}/resource-in-use",
    rules=[
        Rule("update patch", f"workloads.{_KUEUE}/status", "admits, evicts and finishes them"),
        Rule("patch", f"clusterqueues.{_KUEUE}", "sets its finalizer", CLUSTER),
        Rule("patch", f"resourceflavors.{_KUEUE}", "sets its finalizer", CLUSTER),
        Rule("patch", f"admissionchecks.{_KUEUE}", "sets its finalizer", CLUSTER),
        Rule("patch", f"topologies.{_KUEUE}", "sets its finalizer", CLUSTER),
        Rule("update", f"clusterqueues.{_KUEUE}/status", "writes its status", CLUSTER),
        Rule("update", f"cohorts.{_KUEUE}/status", "writes its status", CLUSTER),
        Rule("update", f"localqueues.{_KUEUE}/status", "writes its status"),
        Rule("create", "events", "Events of cluster-scoped objects go here", "default"),
        Rule("create", "events", "says what is wrong with its record", SYSTEM_NAMESPACE),
        Rule("get list create patch delete", "configmaps", "records, and usage", SYSTEM_NAMESPACE),
        # The controllers of queued kinds use the rest, and only while this one runs.
        Rule("get list create patch delete", f"workloads.{_KUEUE}", "asks for and returns quota"),
        Rule("get", f"resourceflavors.{_KUEUE}", "gives pods its node selector", CLUSTER),
        Rule("get", "namespaces", "finds out whether a job must be queued", CLUSTER),
        Rule("get", f"workloadpriorityclasses.{_KUEUE}", "reads a job's priority", CLUSTER),
        Rule("get list", "priorityclasses.scheduling.k8s.io", "reads a job's priority", CLUSTER),
    ],
)
_UNGATER = Registration(
    name="ungater",
    controller="ungater.controller:UNGATER",
    part_of="quota",
    rules=[
        Rule("list patch", "pods", "gives a gated pod the node that admission chose for it"),
        Rule("delete", "pods", "removes a pod whose node was replaced"),
        Rule("patch", "pods/status", "tells its job that such a pod was not at fault"),
    ],
)
_RETENTION = Registration(
    name="retention", controller="admission.retention:controller_in", part_of="quota", rules=[]
)
_BATCH = Registration(
    name="batch",
    controller="external.controller:controller_in",
    needs="quota",
    policies="described.policies:policies",
    enforcement="enforcement.jobs:policies",
    serves_descriptions=True,
    rules=[
        Rule("patch", "jobs.batch/status", "clears a stopped Job's start time"),
        Rule("get", f"trainingruntimes.{_TRAINER}", "finds a TrainJob's pods"),
        Rule("get", f"clustertrainingruntimes.{_TRAINER}", "finds a TrainJob's pods", CLUSTER),
        Rule("list", "pods", "confirms that a job's pods are gone before returning its quota"),
        Rule("delete", "pods", "evicts the pods that a deleted job has left running"),
        *_FOR_STUCK_PODS,
        Rule("create", "jobs.batch", "tries the policies in a dry run", process="install"),
    ],
)
_LEADER_WORKER = "leaderworkersets.leaderworkerset.x-k8s.io"
_PODS = Registration(
    name="pods",
    controller="pod.controller:PODS",
    part_of="batch",
    queued="resources:POD",
    policies="pods.policies:policies",
    enforcement="enforcement.pods:policies",
    cli_kind="pod_kinds:POD_KIND",
    rules=[
        Rule("get patch delete", "pods", "lifts an admitted pod's gate, and evicts it"),
        Rule("patch", "pods/status", "says why a pod was evicted"),
        Rule("get", "replicasets.apps", "finds a pod's owner"),
        Rule("get", "deployments.apps", "finds a pod's owner"),
        Rule("get", "statefulsets.apps", "finds a pod's owner, and its number of replicas"),
        Rule("get", _LEADER_WORKER, "finds a pod's owner, and its number of replicas"),
    ],
)


def _serving(resource: str, constant: str, *rules: Rule) -> Registration:
    return Registration(
        name=resource.partition(".")[0],
        controller=f"pod.serving:{constant}S",
        needs="pods",
        part_of="batch",
        policies=f"pods.serving_policies:of_{constant.lower()}s",
        cli_kind=f"pod_kinds:{constant}_KIND",
        rules=[Rule("patch", resource, "marks the template of one that ran before"), *rules],
    )


_DEPLOYMENTS = _serving(
    "deployments.apps",
    "DEPLOYMENT",
    Rule("list patch", "replicasets.apps", "gives them the same marks, so that no pod is replaced"),
)
_STATEFUL_SETS = _serving("statefulsets.apps", "STATEFUL_SET")
_LEADER_WORKER_SETS = _serving(_LEADER_WORKER, "LEADER_WORKER_SET")
_VOLCANO_QUEUES = Registration(
    name="volcano-queues",
    controller="volcano_queue.controller:VOLCANO_QUEUES",
    needs="quota",
    crds=["volcano.queue", "volcano.pod_group"],
    rules=[
        *_to_reconcile("queues.scheduling.volcano.sh", CLUSTER),
        Rule("get create", f"clusterqueues.{_KUEUE}", "makes one for each Queue", CLUSTER),
        Rule("create", f"resourceflavors.{_KUEUE}", "makes one for all Queues", CLUSTER),
        Rule("get create", f"localqueues.{_KUEUE}", "finds `default`, and makes them for Queues"),
        Rule("get create patch", "podgroups.scheduling.volcano.sh", "shows queued jobs to vcctl"),
    ],
)
_RAY_CLUSTERS = Registration(
    name="rayclusters",
    controller="ray_cluster.controller:RAY_CLUSTERS",
    crds=["ray.cluster"],
    queued="ray.cluster:RAY_CLUSTER",
    rules=[
        *_to_reconcile("rayclusters.ray.io"),
        Rule("patch", "rayclusters.ray.io", "resumes one that is admitted"),
        Rule("delete", "rayclusters.ray.io", "afterDeactivatedByKueue"),
        Rule("get", "rayjobs.ray.io", "checks what a cluster's job has been charged for"),
        *_FOR_STUCK_PODS,
        Rule("get list create patch delete", "pods", "runs Ray clusters"),
        Rule("get create patch delete", "services", "a cluster's address"),
        Rule("get create", "secrets", "a cluster's token"),
        Rule("get create", "serviceaccounts", "for Ray's autoscaler"),
        Rule("get create", "roles.rbac.authorization.k8s.io", "for Ray's autoscaler"),
        Rule("get create", "rolebindings.rbac.authorization.k8s.io", "for Ray's autoscaler"),
        # Kubernetes lets nobody grant a permission that they do not hold.
        Rule("watch", "pods", "only to grant it to Ray's autoscaler"),
        Rule("patch", "pods/resize", "only to grant it to Ray's autoscaler"),
    ],
)
_RAY_JOBS = Registration(
    name="rayjobs",
    controller="ray_job.controller:RAY_JOBS",
    needs="rayclusters",
    crds=["ray.job"],
    queued="ray.job:RAY_JOB",
    cli_kind="job_kinds:RAY_JOB_KIND",
    finalizer="ray.io/rayjob-finalizer",
    rules=[
        *_to_reconcile("rayjobs.ray.io"),
        Rule("patch delete", "rayjobs.ray.io", "its finalizer and its deletion policy"),
        Rule("list create delete", "rayclusters.ray.io", "a job's own cluster"),
        Rule("get create patch delete", "jobs.batch", "a job's submitter"),
        Rule("get create", "services/proxy", "submits and follows jobs on Ray's dashboard"),
    ],
)
_RAY_CRON_JOBS = Registration(
    name="raycronjobs",
    controller="cron.controller:RAY_CRON_JOBS",
    needs="rayjobs",
    crds=["ray.cron_job"],
    cli_kind="job_kinds:RAY_CRON_JOB_KIND",
    rules=[*_to_reconcile("raycronjobs.ray.io"), Rule("create", "rayjobs.ray.io", "starts runs")],
)

REGISTRATIONS = (
    *(_JOBS, _BATCH, _CRON_JOBS, _RAY_CLUSTERS, _RAY_JOBS, _RAY_CRON_JOBS),
    *(_PODS, _DEPLOYMENTS, _STATEFUL_SETS, _LEADER_WORKER_SETS),
    *(QUOTA, _RETENTION, _UNGATER, _VOLCANO_QUEUES),
)
PART_OF = {each.name: each.part_of for each in REGISTRATIONS if each.part_of}


def with_their_parts(controllers: Set[str]) -> frozenset[str]:
    return frozenset(controllers) | {part for part, of in PART_OF.items() if of in controllers}


def enabled_in(scope: Scope) -> list[Registration]:
    disabled = with_their_parts(scope.disabled)
    return [each for each in REGISTRATIONS if each.name not in disabled]


def check_disabled(disabled: Set[str]) -> None:
    needs = {each.name: each.needs for each in REGISTRATIONS}
    if disabled - needs.keys():
        raise ValueError(f"separate with commas any of: {', '.join(needs)}")

    def can_run(name: str | None) -> bool:
        return name is None or (name not in disabled and can_run(needs[name]))

    if stranded := [name for name in needs if name not in disabled and not can_run(name)]:
        first = stranded[0]
        raise ValueError(f"{first} needs {needs[first]}, so add {','.join(stranded)} to it")
    if disabled == needs.keys():
        raise ValueError("it leaves no controller to run")
