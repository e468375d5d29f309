"""Each kind's pods get the nodes that admission chose, and follow them when one is replaced."""

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology import HOSTNAME_LABEL, TOPOLOGY
from shared.api.kueue.topology_annotations import (
    JOB_REQUIRED,
    POD_SET_LABEL,
    POD_SET_REQUIRED,
    SLICE_SIZE,
    TOPOLOGY_GATE,
    WORKLOAD_ANNOTATION,
)
from shared.api.kueue.topology_assignment import read_assignment
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import is_being_deleted
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from tests.support import jobs, queues
from tests.support.authors import queued
from tests.support.kubelet import exited
from tests.support.placement import topology
from tests.support.queued_pods import member
from tests.support.racks import BLOCK, POOL, RACK, Racks, host_of, rack_of
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running", "ray")

INDEX = "batch.kubernetes.io/job-completion-index"


@pytest.fixture
def racks(ns, team):
    """The queue `main` has plenty of quota, on nodes that each test adds."""
    kube = ns.kube
    levels = kube.create(TOPOLOGY, topology(BLOCK, RACK, HOSTNAME_LABEL, name=ns.name))
    flavor = queues.flavor(ns.name, nodeLabels={POOL: ns.name}, topologyName=ns.name)
    kube.create(RESOURCE_FLAVOR, flavor)
    ns.create(LOCAL_QUEUE, queues.local_queue("main", ns.name))
    team.open(cpu=100, memory="100Gi")
    with Racks(kube, ns.name) as racks:
        yield racks
    for resource in (RAY_JOB, RAY_CLUSTER, BATCH_JOB, JOB):
        kube.transport.request(
            "DELETE", resource.path(ns.name), {"propagationPolicy": "Background"}
        )
    ns.clear(POD)
    kube.delete(TOPOLOGY, levels)


def placed(ns, racks, count, *, without=()):
    """The job's live pods, once there are so many and each has its node."""

    def pods():
        racks.beat()
        live = [pod for pod in ns.pods().values() if not is_being_deleted(pod)]
        live = [pod for pod in live if pod["status"]["phase"] not in ("Succeeded", "Failed")]
        assert len(live) == count, ns.kube.list(WORKLOAD, ns.name)
        assert not any(pod["spec"].get("schedulingGates") for pod in live)
        assert set(map(host_of, live)).isdisjoint({None, *without})
        return live

    return eventually(pods)


def hosts_by(label, pods):
    return [host_of(pod) for pod in sorted(pods, key=lambda p: int(p["metadata"]["labels"][label]))]


def assigned_hosts(ns):
    [workload] = ns.kube.list(WORKLOAD, ns.name)
    [pod_set] = workload["status"]["admission"]["podSetAssignments"]
    domains = read_assignment(pod_set["topologyAssignment"]).domains
    return [values[-1] for values, count in domains for _ in range(count)]


def uids_on(host, pods):
    return {pod["metadata"]["uid"] for pod in pods if host_of(pod) == host}


def test_a_volcano_job_keeps_its_partitions_whole_and_replaces_only_a_lost_nodes_pods(ns, racks):
    racks.add("b1-r1-1", "b1-r1-2", "b1-r1-3", "b1-r2-1", "b1-r2-2", "b2-r3-1", cpu=1)
    job = queued(JOB, networkTopology={"highestTierName": BLOCK})
    partitions = {"totalPartitions": 2, "partitionSize": 2}
    partitions["networkTopology"] = {"highestTierAllowed": 1}
    job["spec"]["tasks"][0] |= {"replicas": 4, "partitionPolicy": partitions}
    job["spec"]["policies"] = [jobs.on("PodEvicted", "RestartPod")]
    ns.create(JOB, job)
    before = placed(ns, racks, 4)
    hosts = hosts_by("volcano.sh/task-index", before)
    assert list(map(rack_of, hosts)) == ["b1-r1", "b1-r1", "b1-r2", "b1-r2"]
    assert hosts == assigned_hosts(ns)
    ns.wait_for_job(pending=4)

    racks.remove(hosts[0])

    after = placed(ns, racks, 4, without=hosts[:1])
    [spare] = {"b1-r1-1", "b1-r1-2", "b1-r1-3"} - set(hosts)
    assert hosts_by("volcano.sh/task-index", after) == [spare, *hosts[1:]]
    assert all(uids_on(host, before) == uids_on(host, after) for host in hosts[1:])
    ns.wait_for_job(retryCount=0)


def test_a_batch_jobs_pods_are_ungated_by_rank_and_its_template_is_restored(ns, racks, team):
    racks.add("b1-r1-1", "b1-r1-2", "b1-r1-3", "b1-r2-1", cpu=2)
    spec = {"parallelism": 4, "completions": 4, "completionMode": "Indexed"}
    ns.create(BATCH_JOB, queued(BATCH_JOB, annotations={POD_SET_REQUIRED: RACK}, **spec))
    before = placed(ns, racks, 4)
    hosts = hosts_by(INDEX, before)
    assert hosts == assigned_hosts(ns)
    assert set(map(rack_of, hosts)) == {"b1-r1"}

    racks.remove(hosts[0])

    after = placed(ns, racks, 4, without=hosts[:1])
    assert hosts_by(INDEX, after) == assigned_hosts(ns)
    assert uids_on(hosts[2], before) == uids_on(hosts[2], after)

    [workload] = ns.kube.list(WORKLOAD, ns.name)
    ns.kube.patch(WORKLOAD, workload, {"spec": {"active": False}})
    eventually(lambda: TOPOLOGY_GATE not in str(ns.get(BATCH_JOB, "train")["spec"]))


def test_a_ray_job_has_one_rack_and_so_have_the_workers_that_it_adds(ns, racks):
    racks.add("b1-r1-1", "b1-r2-1", "b1-r2-2", cpu=1)
    job = queued(RAY_JOB, submissionMode="HTTPMode")
    job["metadata"]["annotations"] = {JOB_REQUIRED: RACK}
    ns.create(RAY_JOB, job)
    assert sorted(map(host_of, placed(ns, racks, 2))) == ["b1-r2-1", "b1-r2-2"]

    [cluster] = ns.kube.list(RAY_CLUSTER, ns.name)
    groups = [cluster["spec"]["workerGroupSpecs"][0] | {"replicas": 2}]
    ns.kube.patch(RAY_CLUSTER, cluster, {"spec": {"workerGroupSpecs": groups}})
    eventually(lambda: "WaitingFor" in str(ns.kube.list(WORKLOAD, ns.name)))
    racks.add("b1-r2-3", cpu=4)

    assert sorted(map(host_of, placed(ns, racks, 3))) == ["b1-r2-1", "b1-r2-2", "b1-r2-3"]


def test_a_ray_jobs_submitter_gets_its_place_through_the_gate(ns, racks):
    racks.add("b1-r1-1", "b1-r1-2", "b1-r1-3", cpu=1)

    ns.create(RAY_JOB, queued(RAY_JOB, submissionMode="K8sJobMode"))

    assert len(set(map(host_of, placed(ns, racks, 3)))) == 3


def test_a_pod_groups_replacement_takes_the_node_of_the_pod_that_failed(ns, racks):
    racks.add("b1-r1-1", "b1-r2-1", "b1-r2-2", cpu=1)

    def create(name):
        made = member(name, 2)
        made["metadata"]["annotations"][JOB_REQUIRED] = RACK
        ns.create(POD, made)

    create("first")
    create("second")
    first, second = placed(ns, racks, 2)
    assert {host_of(first), host_of(second)} == {"b1-r2-1", "b1-r2-2"}

    ns.set_pod_status(first, exited(1))
    create("third")

    assert list(map(host_of, placed(ns, racks, 2))) == [host_of(second), host_of(first)]


def test_a_finished_pods_node_comes_free_while_its_job_goes_on(ns, racks):
    racks.add("b1-r1-1", "b1-r1-2", cpu=1)
    ns.create(JOB, queued(JOB))
    first, second = placed(ns, racks, 2)

    ns.set_pod_status(first, exited(0))

    eventually(lambda: assigned_hosts(ns) == [host_of(second)])


def test_an_elastic_job_grows_onto_the_nodes_of_its_finished_partition(ns, racks):
    racks.add("b1-r1-1", "b1-r2-1", cpu=2)
    job = queued(JOB)
    partitions = {"totalPartitions": 3, "partitionSize": 2, "minPartitions": 1}
    partitions["networkTopology"] = {"highestTierName": RACK}
    job["spec"]["tasks"][0] |= {"replicas": 6, "partitionPolicy": partitions}
    ns.create(JOB, job)

    for pod in placed(ns, racks, 4):
        if host_of(pod) == "b1-r1-1":
            ns.set_pod_status(pod, exited(0))

    hosts = hosts_by("volcano.sh/task-index", placed(ns, racks, 4))
    assert hosts == ["b1-r2-1", "b1-r2-1", "b1-r1-1", "b1-r1-1"]


def test_a_grown_task_stays_in_its_rack_when_its_first_pods_lose_their_node(ns, racks):
    racks.add("b1-r1-1", cpu=1)
    ns.create(JOB, queued(JOB, annotations={POD_SET_REQUIRED: RACK}, minAvailable=1))
    placed(ns, racks, 1)
    racks.add("b1-r1-2", "b1-r2-1", cpu=1)
    racks.add("b1-r1-3", cpu=4)
    placed(ns, racks, 2)

    racks.remove("b1-r1-1")

    assert {rack_of(host_of(pod)) for pod in placed(ns, racks, 2, without=["b1-r1-1"])} == {"b1-r1"}


def test_a_gate_is_lifted_if_its_workload_has_no_assignment(ns, racks, team):
    team.submit("plain", queues.pod_set({}))
    metadata = {"labels": {POD_SET_LABEL: "other"}, "annotations": {WORKLOAD_ANNOTATION: "plain"}}
    racks.add("b1-r1-1", cpu=1)
    team.wait_for("plain", Admitted="Admitted")
    gates = {"schedulingGates": [{"name": "example.com/own"}, {"name": TOPOLOGY_GATE}]}

    ns.create(POD, {"metadata": metadata | {"name": "p"}} | jobs.task(pod=gates)["template"])

    eventually(lambda: ns.get(POD, "p")["spec"]["schedulingGates"] == [{"name": "example.com/own"}])


def test_a_bad_annotation_is_named_on_the_job(ns, racks):
    ns.create(JOB, queued(JOB, annotations={SLICE_SIZE: "2"}))

    eventually(lambda: "go together: give both" in ns.wait_for_job()["state"]["message"])
    assert not ns.kube.list(WORKLOAD, ns.name)


def test_a_network_topology_still_runs_on_a_flavor_without_a_topology(ns, team):
    team.open(cpu=2)
    job = queued(JOB, networkTopology={"highestTierAllowed": 1})
    partitions = {"totalPartitions": 1, "partitionSize": 2, "networkTopology": {"mode": "hard"}}
    job["spec"]["tasks"][0]["partitionPolicy"] = partitions

    ns.create(JOB, job)

    assert not any(map(host_of, ns.wait_for_pods(2).values()))
