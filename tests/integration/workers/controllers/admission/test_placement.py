"""Placement through the watch process, Redis and Celery, on real Nodes and Pods."""

from dataclasses import replace
from threading import Event

import pytest

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology import HOSTNAME_LABEL, TOPOLOGY
from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import POD
from shared.health import Heartbeat
from shared.kube.client import Kube
from shared.kube.errors import ApiError
from shared.store.peek import resume_point
from shared.store.scripts import Scripts
from shared.store.streams import ABSENT
from tests.support import queues
from tests.support.placement import bound_pod, hosts_of, topology
from tests.support.racks import BLOCK, POOL, RACK, Racks
from tests.support.waiting import eventually
from workers.controllers.admission.watches import NODE_WATCHES
from workers.watch import stream
from workers.watch.quiet_streams import QuietStreams

pytestmark = pytest.mark.usefixtures("running")


def test_from_the_first_topology_to_the_last(ns, team, kube, cli, redis_client, request):
    def watched():
        return [resume_point(scripts, watch.stream) != ABSENT for watch in NODE_WATCHES]

    def gang(name, count):
        team.submit(name, queues.pod_set({"cpu": 8}, count, topologyRequest={"required": RACK}))

    def hosts(name):
        return hosts_of(ns.get(WORKLOAD, name)).get("main")

    scripts = Scripts(redis_client)
    flavor = queues.flavor(ns.name, nodeLabels={POOL: ns.name}, topologyName=ns.name)
    flavor = kube.create(RESOURCE_FLAVOR, flavor)
    ns.create(LOCAL_QUEUE, queues.local_queue("main", ns.name))
    team.open(cpu=100)
    gang("train", 2)
    team.wait_for("train", QuotaReserved="Misconfigured")
    assert watched() == [False, False]

    with Racks(kube, ns.name) as racks:
        racks.add("b-r1-0", "b-r1-1", "b-r2-0", cpu=8)
        other = ns.create(POD, bound_pod("other", "b-r1-0", namespace=ns.name))
        levels = kube.create(TOPOLOGY, topology(BLOCK, RACK, HOSTNAME_LABEL, name=ns.name))
        request.addfinalizer(lambda: kube.delete(TOPOLOGY, levels))
        team.wait_for("train", QuotaReserved="WaitingForQuota")
        told = " ".join(cli("explain", "workload/train").out.split())
        assert "needs 2 nodes with 8 free cpu in one rack; rack r1 has 1" in told

        racks.beat()
        kube.delete(POD, other, grace_seconds=0)
        eventually(lambda: hosts("train") == ["b-r1-0", "b-r1-1"])
        old = kube.transport.request(
            "GET", WORKLOAD.path(ns.name, "train").replace("beta2", "beta1")
        )
        assert old["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"][
            "domains"
        ] == [{"values": [host], "count": 1} for host in ("b-r1-0", "b-r1-1")]

        racks.beat()
        redis_client.flushall()
        racks.add("b-r1-2", cpu=8)
        racks.remove("b-r1-0")
        eventually(lambda: hosts("train") == ["b-r1-2", "b-r1-1"])
        eventually(lambda: ns.events("NodesReplaced"))
        gang("next", 1)
        eventually(lambda: hosts("next") == ["b-r2-0"])

    ns.clear(WORKLOAD)
    kube.delete(TOPOLOGY, levels)
    kube.delete(CLUSTER_QUEUE, team.queue())
    kube.delete(RESOURCE_FLAVOR, flavor)
    eventually(lambda: kube.get(TOPOLOGY, None, ns.name) is None)
    eventually(lambda: watched() == [False, False])


def test_a_watcher_without_the_right_to_list_nodes_holds_up_no_key(
    plane, redis_client, monkeypatch
):
    monkeypatch.setattr(stream, "has_topology", lambda _: True)
    watch, scripts = replace(NODE_WATCHES[0], stream="test/nodes"), Scripts(redis_client)
    as_a_worker = Kube.connect(str(plane.accounts["worker"]))

    with pytest.raises(ApiError, match="forbidden"):
        stream.serve_stream(
            watch, scripts, as_a_worker, lambda _: None, Event(), QuietStreams(scripts), Heartbeat()
        )

    assert resume_point(scripts, watch.stream) == ABSENT
