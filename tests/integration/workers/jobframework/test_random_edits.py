"""Whatever a job's author edits, its pods never exceed what is charged, and it can be evicted."""

from contextlib import suppress
from copy import deepcopy
from random import Random

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.quantities import parse_quantity
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from shared.kube.errors import ApiError
from tests.support import jobs, queues
from tests.support.authors import queued
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running", "ray")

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
    obj["spec"]["suspend"] = random.random() < 0.3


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


def edit_something(random, author, ns, resource):
    owned = [RAY_CLUSTER, RAY_CLUSTER, BATCH_JOB] if resource == RAY_JOB else []
    resource, changes = random.choice([resource, *owned]), random.sample(CHANGES, 2)
    for obj in author.list(resource, ns.name, fields="metadata.name!=clock"):
        edited = deepcopy(obj) | {"apiVersion": resource.api_version, "kind": resource.kind}
        for change in changes:
            change(random, edited)
        print(resource.kind, [change.__name__ for change in changes])
        with suppress(ApiError):  # A refusal is as good as any other answer.
            author.transport.request("PUT", resource.path(ns.name, obj["metadata"]["name"]), edited)


def let_the_controllers_work(ns, rounds):
    """Each round takes a job through the watch process and a worker."""
    for _ in range(rounds):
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
            if events[-1:] and events[-1]["object"]["metadata"]["name"] == "last":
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


def assert_always_charged(events):
    used, charged = {}, {}
    for event in events:
        obj, exists = event["object"], event["type"] != "DELETED"
        if obj["kind"] == "Pod":
            used[obj["metadata"]["name"]] = exists and cpu_of(obj["spec"])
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
