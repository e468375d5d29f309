"""The least that each process must be allowed to do, as RBAC rules with a `why` added.

Beat and Flower never call the API server. The Helm chart grants exactly these rules, from a copy.
After a change, run `python -m batchyard.install.rbac > deploy/chart/rights.yaml`.
"""

from shared.api.catalog import DEFINITIONS
from shared.api.resources import SYSTEM_NAMESPACE, Json

CLUSTER = "@cluster"
"""The scope of rules that hold in the whole cluster."""
SERVED = "@served"
"""The scope of rules that hold in each namespace that batchyard serves, which may be all."""

_CORE = ""
_ADMISSION = "admissionregistration.k8s.io"
_CRDS = "apiextensions.k8s.io"
_KUEUE = "kueue.x-k8s.io"
_RAY = "ray.io"
_RBAC = "rbac.authorization.k8s.io"
_VOLCANO = "batch.volcano.sh"
_VOLCANO_BUS = "bus.volcano.sh"
_VOLCANO_QUEUES = "scheduling.volcano.sh"

_OUR_CRDS = " ".join(definition.resource.name for definition in DEFINITIONS)
_KUEUE_SETUP = "admissionchecks clusterqueues cohorts resourceflavors workloadpriorityclasses"
_OWNS = "an owner reference that blocks its owner's deletion needs it"
_REPORTS = "writes their status"


def _rule(verbs: str, group: str, resources: str, why: str, names: str = "") -> Json:
    rule = {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
    return rule | ({"resourceNames": names.split()} if names else {}) | {"why": why}


def _our_cluster_kinds(verbs: str, why: str) -> list[Json]:
    return [_rule(verbs, _KUEUE, _KUEUE_SETUP, why), _rule(verbs, _VOLCANO_QUEUES, "queues", why)]


def _our_namespaced_kinds(verbs: str, why: str) -> list[Json]:
    return [
        _rule(verbs, _VOLCANO, "cronjobs jobs", why),
        _rule(verbs, _VOLCANO_BUS, "commands", why),
        _rule(verbs, _KUEUE, "localqueues workloads", why),
        _rule(verbs, _RAY, "rayclusters raycronjobs rayjobs", why),
    ]


_WATCH = {
    CLUSTER: [
        *_our_cluster_kinds("list watch", "follows the queues' set-up"),
        _rule("list watch", _CORE, "namespaces", "a ClusterQueue selects them by label"),
        _rule("list watch", "node.k8s.io", "runtimeclasses", "their overhead counts as quota"),
        _rule("get", _CRDS, "customresourcedefinitions", "checks that they are ours", _OUR_CRDS),
        _rule("list watch", _KUEUE, "workloads", "quota that is held in any namespace counts"),
    ],
    SERVED: [
        *_our_namespaced_kinds("list watch", "follows jobs and their quota"),
        _rule("list watch", "batch", "jobs", "follows queued Jobs and Ray's submitters"),
        _rule("list watch", _CORE, "pods services", "follows what jobs own"),
        _rule("list watch", _CORE, "limitranges", "their defaults count as quota"),
        _rule("create", _CORE, "events", "reports an object that it cannot read"),
    ],
}

_WORKER = {
    CLUSTER: [
        _rule(
            "get create patch",
            _KUEUE,
            "clusterqueues resourceflavors",
            "sets their finalizers, and makes them for Volcano's Queues",
        ),
        _rule("update", _KUEUE, "clusterqueues/status cohorts/status", _REPORTS),
        _rule("get", _KUEUE, "workloadpriorityclasses", "reads a job's priority"),
        _rule("get list", "scheduling.k8s.io", "priorityclasses", "reads a job's priority"),
        _rule("get", _VOLCANO_QUEUES, "queues", "confirms one before it acts"),
        _rule("update", _VOLCANO_QUEUES, "queues/status", _REPORTS),
        _rule("update", _VOLCANO_QUEUES, "queues/finalizers", _OWNS),
    ],
    SERVED: [
        _rule("get list create patch delete", _CORE, "pods", "runs jobs and Ray clusters"),
        _rule("get", _CORE, "pods/log", "keeps the end of a failed pod's log"),
        _rule("create", _CORE, "events", "tells users what happened"),
        _rule(
            "get create patch delete",
            _CORE,
            "configmaps secrets services",
            "the svc, ssh and ray plugins, and a Ray cluster's address and token",
        ),
        _rule("get create delete", "networking.k8s.io", "networkpolicies", "the svc plugin"),
        _rule("get create", _CORE, "persistentvolumeclaims", "a Volcano Job's volumes"),
        _rule("get create patch delete", _VOLCANO_QUEUES, "podgroups", "for Volcano's scheduler"),
        _rule("get create patch delete", _VOLCANO, "jobs", "schedules make them, TTLs end them"),
        _rule("get", _VOLCANO, "cronjobs", "confirms one before it acts"),
        _rule("update", _VOLCANO, "cronjobs/status jobs/status", _REPORTS),
        _rule("update", _VOLCANO, "cronjobs/finalizers jobs/finalizers", _OWNS),
        _rule("delete", _VOLCANO_BUS, "commands", "removes one that was carried out"),
        _rule("get create patch delete", "batch", "jobs", "queued Jobs, and Ray's submitters"),
        _rule("patch", "batch", "jobs/status", "clears a stopped Job's start time"),
        _rule("update", "batch", "jobs/finalizers", _OWNS),
        _rule("get create patch delete", _KUEUE, "workloads", "asks for quota, and returns it"),
        _rule("update patch", _KUEUE, "workloads/status", "admits, evicts and finishes them"),
        _rule("get create", _KUEUE, "localqueues", "finds `default`, makes them for Queues"),
        _rule("update", _KUEUE, "localqueues/status", _REPORTS),
        _rule("get list create patch delete", _RAY, "rayclusters", "RayJobs make and end them"),
        _rule("get create patch delete", _RAY, "rayjobs", "schedules make and end them"),
        _rule("get", _RAY, "raycronjobs", "confirms one before it acts"),
        _rule("update", _RAY, "rayclusters/status raycronjobs/status rayjobs/status", _REPORTS),
        _rule(
            "update",
            _RAY,
            "rayclusters/finalizers raycronjobs/finalizers rayjobs/finalizers",
            _OWNS,
        ),
        _rule("get create", _CORE, "services/proxy", "submits and follows jobs on Ray's dashboard"),
        _rule("get create", _CORE, "serviceaccounts", "the account of Ray's autoscaler"),
        _rule("get create", _RBAC, "roles rolebindings", "the rights of Ray's autoscaler"),
        # Kubernetes lets nobody grant a right that they do not hold.
        _rule("watch", _CORE, "pods", "only to grant it to Ray's autoscaler"),
        _rule("patch", _CORE, "pods/resize", "only to grant it to Ray's autoscaler"),
    ],
    SYSTEM_NAMESPACE: [
        _rule("get patch", _CORE, "configmaps", "records admissions", "batchyard-admission"),
        _rule("create", _CORE, "configmaps", "makes that record; RBAC cannot limit this by name"),
    ],
    "default": [_rule("create", _CORE, "events", "a ClusterQueue's or Queue's Events go here")],
}

# A server-side apply names its object, so here even `create` can be limited by name.
_INSTALL = {
    CLUSTER: [
        _rule("get create patch", _CRDS, "customresourcedefinitions", "installs them", _OUR_CRDS),
        _rule("create patch", _CORE, "namespaces", "holds batchyard's records", SYSTEM_NAMESPACE),
        _rule(
            "get create patch delete",
            _ADMISSION,
            "mutatingadmissionpolicies mutatingadmissionpolicybindings",
            "suspends a queued Job at birth",
            "batchyard-suspend-queued-jobs",
        ),
        _rule(
            "get create patch delete",
            _ADMISSION,
            "validatingadmissionpolicies validatingadmissionpolicybindings",
            "keeps a queued Job from starting early",
            "batchyard-guard-queued-jobs",
        ),
        _rule("list", _ADMISSION, "mutatingadmissionpolicies", "finds out if they are served"),
        *_our_cluster_kinds("list", "waits until they are served"),
        *_our_namespaced_kinds("list", "waits until they are served"),
    ],
    SERVED: [_rule("create", "batch", "jobs", "tries the policies, with a dry run")],
}

RIGHTS: dict[str, dict[str, list[Json]]] = {"install": _INSTALL, "watch": _WATCH, "worker": _WORKER}
"""By process, then by scope: CLUSTER, SERVED or the name of one namespace."""

if __name__ == "__main__":
    import yaml

    print(
        "# Written by `python -m batchyard.install.rbac`. Change batchyard/install/rbac.py instead."
    )
    print(yaml.safe_dump(RIGHTS, sort_keys=False, default_flow_style=None, width=96), end="")
