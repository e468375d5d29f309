"""Kueue's examples of topology-aware scheduling, unchanged. The test plays JobSet's operator."""

from collections import Counter
from contextlib import suppress

import pytest
import yaml

from shared.api.batch import BATCH_JOB
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology import TOPOLOGY
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference
from shared.api.resources import CRD, POD
from shared.kube.errors import ApiError
from tests.support import queues
from tests.support.crds import delete_crd
from tests.support.described import JOB_SET, crd_of
from tests.support.racks import Racks, host_of, rack_of
from tests.support.upstream import upstream_file
from tests.support.waiting import eventually

INDEX = "batch.kubernetes.io/job-completion-index"
QUEUES = (TOPOLOGY, RESOURCE_FLAVOR, CLUSTER_QUEUE, LOCAL_QUEUE)
CPUS = 6
HOSTS = [f"b{block}-r{rack}-{n}" for block in (1, 2) for rack in range(4) for n in (1, 2)]


def manifests(name):
    text = upstream_file(f"manifests/kueue-topology/sample-{name}.yaml").read_text()
    return list(yaml.safe_load_all(text))


@pytest.fixture
def racks(kube, ns, deployment):
    """The JobSets name a LocalQueue that the examples do not define."""
    made = [(r, kube.create(r, obj)) for r, obj in zip(QUEUES, manifests("queues"), strict=True)]
    for name in ("tas-user-queue", "user-queue"):
        ns.create(LOCAL_QUEUE, queues.local_queue(name, "tas-cluster-queue"))
    crd = kube.create(CRD, crd_of(JOB_SET))
    with Racks(kube, "tas-group") as racks:
        racks.add(*HOSTS, cpu=CPUS)
        deployment.start("watch")
        deployment.start("worker", "--concurrency=2")
        yield racks
    for resource in (JOB_SET, BATCH_JOB):
        options = {"propagationPolicy": "Background"}
        kube.transport.request("DELETE", resource.path(ns.name), options)
    ns.clear(POD, WORKLOAD, LOCAL_QUEUE)
    for resource, obj in reversed(made):
        kube.delete(resource, obj)
    eventually(lambda: kube.get(TOPOLOGY, None, "default") is None)
    delete_crd(kube, crd["metadata"]["name"])


def create(ns, resource, name):
    """The API server needs a moment before it can apply policies to a new kind."""

    def created():
        with suppress(ApiError):
            return ns.create(resource, *manifests(name))

    return eventually(created)["metadata"]["name"]


def start_child_job(ns, name):
    def resumed():
        job_set = ns.get(JOB_SET, name)
        return None if job_set["spec"].get("suspend") else job_set

    job_set = eventually(resumed)
    spec = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]
    spec["template"]["metadata"]["labels"]["jobset.sigs.k8s.io/job-index"] = "0"
    spec["template"]["spec"]["restartPolicy"] = "OnFailure"
    owner = controller_reference(JOB_SET, name, job_set["metadata"]["uid"])
    metadata = {"name": f"{name}-workers-0", "ownerReferences": [owner]}
    ns.create(BATCH_JOB, {"metadata": metadata, "spec": spec | {"completionMode": "Indexed"}})
    return metadata["name"]


def hosts_by_rank(ns, racks, job, count):
    def hosts():
        racks.beat()
        pods = ns.kube.list(POD, ns.name, labels=f"batch.kubernetes.io/job-name={job}")
        found = {int(pod["metadata"]["labels"][INDEX]): host_of(pod) for pod in pods}
        assert len(found) == count
        assert all(found.values())
        assert not any(pod["spec"].get("schedulingGates") for pod in pods)
        return [found[rank] for rank in range(count)]

    return eventually(hosts)


def test_each_example_is_placed_as_it_asks(ns, racks):
    def run(name, count):
        return hosts_by_rank(ns, racks, create(ns, BATCH_JOB, f"job-{name}"), count)

    def run_set(name, count):
        child = start_child_job(ns, create(ns, JOB_SET, f"jobset-tas-{name}"))
        return hosts_by_rank(ns, racks, child, count)

    preferred, required = run("preferred", 40), run("required", 10)
    unconstrained = run("unconstrained", 6)
    of_set, sliced = run_set("required", 4), run_set("sliced", 8)

    assert len({host.partition("-")[0] for host in preferred}) == 1
    assert preferred == sorted(preferred)
    for together in (required, of_set, sliced[:4], sliced[4:]):
        assert len(set(map(rack_of, together))) == 1
    assert max(Counter(preferred + required + unconstrained + of_set + sliced).values()) <= CPUS
