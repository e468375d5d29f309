"""Admission in memory, on a cluster that has a Topology."""

from shared.api.resources import POD
from tests.support.placement import bound_pod, gang, gpu_queue, hosts_of, pool, topology
from tests.support.queues import local_queue
from tests.support.quota_world import World


class Cluster(World):
    def add(self, obj):
        super().add(obj)
        if obj["kind"] == "Node":  # The server in memory takes a status only through /status.
            self.edit(obj["metadata"]["name"], "Node", status=obj["status"])

    def start(self, name, *pod_sets, **fields):
        """Each Workload is a second younger than the last."""
        self.settle(1)
        self.add(gang(name, *pod_sets, **fields))
        return self.settle()

    def hosts(self, name, pod_set="main"):
        return hosts_of(self.get(name)).get(pod_set)

    def racks(self, name):
        hosts = hosts_of(self.get(name)).values()
        return {host.partition("-")[0] for each in hosts for host in each}

    def run_pods(self, name, gpus=8):
        for rank, host in enumerate(self.hosts(name)):
            self.add(bound_pod(f"{name}-{rank}", host, gpus, workload=name))
        return self.settle()

    def end_pods(self, name):
        for key in [key for key in self.api.objects["Pod"] if key.startswith(f"default/{name}-")]:
            self.end_pod(key)
        return self.settle()

    def end_pod(self, name):
        self.api.kube.delete(POD, self.get(name, "Pod"), grace_seconds=0)
        return self

    def why(self, name):
        return self.condition(name, "QuotaReserved")


def cluster_of(*objects, **queue):
    """Adds whichever is not given of the Topology `racks`, the flavor `gpu` and the queue `q`."""
    given = {(obj["kind"], obj["metadata"]["name"]) for obj in objects}
    usual = (topology(), pool(), gpu_queue(**queue))
    objects = [*objects, *(o for o in usual if (o["kind"], o["metadata"]["name"]) not in given)]
    names = [obj["metadata"]["name"] for obj in objects if obj["kind"] == "ClusterQueue"]
    return Cluster(*objects, *map(local_queue, names)).settle()
