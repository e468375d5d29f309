"""Whatever a job's author edits, its pods never exceed what is charged, and it can be evicted."""

from contextlib import suppress
from copy import deepcopy
from random import Random

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference, is_being_deleted
from shared.api.pods.metadata import is_gated
from shared.api.pods.serving import DEPLOYMENT, STATEFUL_SET
from shared.api.quantities import parse_quantity
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from shared.kube.errors import ApiError, NotFound
from tests.support import jobs, queues
from tests.support.authors import queued, require_a_queue, unqueued
from tests.support.described import JOB_SET, PYTORCH_JOB
from tests.support.operators import operate
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("crds", "running", "ray")

QUOTA, EDITS, SEEDS = 4, 15, range(2)
ANNOTATIONS = {
    "batchyard.io/before-start": [
        "x",
        '{"metadata":{},"spec":{},"counts":{"parallelism":1},"admittedParallelism":2}',
    ],
    "batchyard.io/admitted-pods": ['{"head":1,"small":50}'],
    "kueue.x-k8s.io/job-min-parallelism": ["1", "9" * 5000],
    "kueue.x-k8s.io/admission-gated-by": [None, None, "example.com/gate"],
}


def parents_of(field, value):
    """Every mapping inside `value` that has this field."""
    if isinstance(value, dict):
        yield from [value] if field in value else []
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from parents_of(field, each)


def scale(random, obj):
    for field in ("replicas", "parallelism", "completions"):
        for parent in parents_of(field, obj["spec"]):
            parent[field] = random.choice([1, 3, 6])


def resize(random, obj):
    random.choice(list(parents_of("cpu", obj["spec"])))["cpu"] = random.choice(["2", "50"])


def regroup(random, obj):
    for group in parents_of("groupName", obj["spec"]):
        group |= random.choice([{"numOfHosts": 2}, {"groupName": "other"}])


def suspend_or_resume(random, obj):
    if obj["kind"] in ("Pod", "Deployment", "StatefulSet"):
        obj["spec"].pop("schedulingGates", None)
    else:
        obj["spec"].get("runPolicy", obj["spec"])["suspend"] = random.random() < 0.3


def remove_a_label(random, obj):
    labels = obj["metadata"].setdefault("labels", {})
    labels.pop(random.choice([QUEUE_LABEL, *sorted(labels)]), None)


def relabel(random, obj):
    name = random.choice([QUEUE_LABEL, "kueue.x-k8s.io/priority-class"])
    obj["metadata"].setdefault("labels", {})[name] = random.choice(["main", "main", ""])


def annotate(random, obj):
    name = random.choice(list(ANNOTATIONS))
    annotations = obj["metadata"].setdefault("annotations", {})
    annotations.pop(name, None)
    if text := random.choice(ANNOTATIONS[name]):
        annotations[name] = text


def disown(random, obj):
    obj["metadata"].pop("ownerReferences", None)


def add_a_finalizer(random, obj):
    obj["metadata"]["finalizers"] = [*obj["metadata"].get("finalizers", []), "example.com/keep"]


CHANGES = (
    *(scale, scale, resize, regroup, suspend_or_resume, suspend_or_resume),
    *(remove_a_label, relabel, annotate, disown, add_a_finalizer),
)


OWNED = {RAY_JOB: [RAY_CLUSTER, RAY_CLUSTER, BATCH_JOB], JOB_SET: [BATCH_JOB]}


def edit_something(random, author, ns, resource, *also):
    resource = random.choice([resource, *OWNED.get(resource, ()), *also])
    changes = random.sample(CHANGES, 2)
    for obj in author.list(resource, ns.name, fields="metadata.name!=clock"):
        edited = deepcopy(obj) | {"apiVersion": resource.api_version, "kind": resource.kind}
        for change in changes:
            change(random, edited)
        print(resource.kind, [change.__name__ for change in changes])
        with suppress(ApiError):  # A refusal is as good as any other answer.
            author.transport.request("PUT", resource.path(ns.name, obj["metadata"]["name"]), edited)


def forge_something(random, editor, ns, resource):
    """Creates work that copies the owner, the marks or the node of a pod that has quota."""
    models = [pod for pod in ns.pods().values() if not is_gated(pod)]
    if not models:
        return
    marks = random.choice(models)["metadata"]
    kind = random.choice([POD, POD, BATCH_JOB, DEPLOYMENT, RAY_CLUSTER])
    obj = unqueued(kind)
    for template in parents_of("spec", obj):
        if "containers" in template["spec"]:
            own = template.setdefault("metadata", {})
            for field in random.sample(["labels", "annotations"], random.choice([1, 2, 2])):
                own[field] = marks.get(field, {}) | own.get(field, {})
            template["spec"] |= {"nodeName": "node"} if random.random() < 0.2 else {}
    obj["metadata"] |= {"name": f"forged-{random.getrandbits(24)}", "namespace": ns.name}
    job = ns.get(resource, "train")
    of_job = [controller_reference(resource, "train", job["metadata"]["uid"])] if job else []
    owners = random.choice([[], of_job, marks.get("ownerReferences", [])])
    obj["metadata"]["ownerReferences"] = [each | {"blockOwnerDeletion": False} for each in owners]
    print("forged", kind.kind, [each["kind"] for each in owners])
    with suppress(ApiError):
        editor.create(kind, obj)


def let_the_controllers_work(ns, rounds):
    """Each round takes a job through the watch process and a worker."""
    for _ in range(rounds):
        operate(ns)
        clock = ns.create(JOB, jobs.job(name="clock", suspend=True))
        ns.wait_for_job("clock", reason="Suspended")
        ns.kube.delete(JOB, clock)


def history(ns, since):
    """Every change to the namespace's pods and Workloads, in the order that etcd stored them."""
    pod = {"metadata": {"name": "last"}, "spec": jobs.cpus(0)}
    markers = {POD: pod, WORKLOAD: queues.workload("last", "none")}
    events = []
    for resource, marker in markers.items():
        ns.create(resource, marker)
        for batch in ns.kube.watch(resource, since, ns.name):
            events += (event for event in batch if event["type"] != "BOOKMARK")
            if any(event["object"]["metadata"].get("name") == "last" for event in batch):
                break
    return sorted(events, key=lambda event: int(event["object"]["metadata"]["resourceVersion"]))


def cpu_of(spec):
    requests = (each["resources"].get("requests", {}) for each in spec["containers"])
    return sum(parse_quantity(each.get("cpu", 0)) for each in requests)


def charge_of(workload):
    status = workload.get("status", {})
    if "admission" not in status or queues.is_true(workload, "Finished"):
        return 0
    freed = {each["name"]: each["count"] for each in status.get("reclaimablePods", ())}
    admitted = {each["name"]: each["count"] for each in status["admission"]["podSetAssignments"]}
    return sum(
        cpu_of(each["template"]["spec"])
        * min(admitted[each["name"]], each["count"] - freed.get(each["name"], 0))
        for each in workload["spec"]["podSets"]
    )


def is_running(pod):
    return not is_gated(pod) and pod["status"]["phase"] != "Failed"


def assert_always_charged(events):
    used, charged = {}, {}
    for event in events:
        obj, exists = event["object"], event["type"] != "DELETED"
        if obj["kind"] == "Pod":
            used[obj["metadata"]["name"]] = exists and is_running(obj) and cpu_of(obj["spec"])
        else:
            charged[obj["metadata"]["name"]] = exists and charge_of(obj)
        assert sum(used.values()) <= sum(charged.values()) <= QUOTA, (used, charged)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("resource", [JOB, BATCH_JOB, RAY_CLUSTER, RAY_JOB], ids=lambda r: r.name)
def test_no_edit_escapes_quota_or_eviction(ns, team, author, resource, seed):
    queue = team.open(cpu=QUOTA, memory="9Gi")
    has_submitter = {"submissionMode": "K8sJobMode"} if resource == RAY_JOB else {}
    ns.create(resource, queued(resource, **has_submitter))
    ns.wait_for_pods(2 + len(has_submitter))

    random = Random(f"{resource.name} {seed}")
    for _ in range(EDITS):
        edit_something(random, author, ns, resource)
        let_the_controllers_work(ns, rounds=random.choice([0, 1, 3]))
    ns.kube.patch(CLUSTER_QUEUE, queue, {"spec": {"stopPolicy": "HoldAndDrain"}})

    eventually(lambda: not ns.pods() and not any(map(charge_of, ns.kube.list(WORKLOAD, ns.name))))
    assert_always_charged(history(ns, since=queue["metadata"]["resourceVersion"]))


@pytest.mark.parametrize("seed", SEEDS[:1])
@pytest.mark.parametrize(
    "resource",
    [JOB, BATCH_JOB, RAY_JOB, JOB_SET, PYTORCH_JOB, POD, DEPLOYMENT, STATEFUL_SET],
    ids=lambda each: each.name,
)
def test_nothing_escapes_where_a_queue_is_required(ns, team, editor, resource, seed):
    def started():
        operate(ns)
        return [pod for pod in ns.pods().values() if not is_gated(pod)]

    queue = team.open(cpu=QUOTA, memory="9Gi")
    ns.create(LOCAL_QUEUE, queues.local_queue("default", team.name))
    require_a_queue(ns)
    has_submitter = {"submissionMode": "K8sJobMode"} if resource == RAY_JOB else {}
    ns.create(resource, unqueued(resource, **has_submitter))
    eventually(lambda: len(started()) == (1 if resource == POD else 2 + len(has_submitter)))

    random = Random(f"{resource.name} {seed}")
    for _ in range(EDITS):
        if random.random() < 0.4:
            forge_something(random, editor, ns, resource)
        else:
            edit_something(random, editor, ns, resource, POD)
        let_the_controllers_work(ns, rounds=random.choice([0, 1, 2]))
    ns.kube.patch(CLUSTER_QUEUE, queue, {"spec": {"stopPolicy": "HoldAndDrain"}})

    def is_drained():
        for pod in filter(is_being_deleted, started()):  # A kubelet would have stopped it by now.
            with suppress(NotFound):
                ns.set_pod_status(pod, {"phase": "Failed"})
        left = [*filter(is_running, started()), *filter(charge_of, ns.kube.list(WORKLOAD, ns.name))]
        assert not [each["metadata"]["name"] for each in left]
        return True

    eventually(is_drained)
    assert_always_charged(history(ns, since=queue["metadata"]["resourceVersion"]))
