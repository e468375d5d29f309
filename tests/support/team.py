"""One test's ClusterQueue on a real cluster. It and its flavor are named after the namespace."""

from contextlib import suppress

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from shared.kube.errors import AlreadyExists, Conflict, NotFound
from tests.support import queues
from tests.support.waiting import eventually


class Team:
    def __init__(self, ns):
        self.ns, self.kube, self.name = ns, ns.kube, ns.name

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.ns.clear(WORKLOAD, LOCAL_QUEUE)
        for resource in (CLUSTER_QUEUE, RESOURCE_FLAVOR):
            if obj := self.kube.get(resource, None, self.name):
                self.kube.delete(resource, obj)
                with suppress(NotFound):
                    self.kube.patch(resource, obj, {"metadata": {"finalizers": None}})

    def open(self, cpu, memory=None, **spec):
        """Its LocalQueue is `main`."""
        with suppress(AlreadyExists):
            self.kube.create(RESOURCE_FLAVOR, queues.flavor(self.name))
            self.ns.create(LOCAL_QUEUE, queues.local_queue("main", self.name))
        quota = queues.group(**{self.name: {"cpu": cpu} | ({"memory": memory} if memory else {})})
        return self.kube.create(CLUSTER_QUEUE, queues.cluster_queue(self.name, quota, **spec))

    def queue(self):
        return self.kube.get(CLUSTER_QUEUE, None, self.name)

    def submit(self, name, *pod_sets, **fields):
        return self.ns.create(WORKLOAD, queues.workload(name, "main", *pod_sets, **fields))

    def reserving(self):
        workloads = self.kube.list(WORKLOAD, self.name)
        return [w["metadata"]["name"] for w in workloads if "admission" in w.get("status", {})]

    def change_status(self, name, change):
        def written():
            found = self.ns.get(WORKLOAD, name)
            version = {"resourceVersion": found["metadata"]["resourceVersion"]}
            with suppress(Conflict):
                patch = {"metadata": version, "status": change(found)}
                return self.kube.patch(WORKLOAD, found, patch, "status")

        return eventually(written)

    def wait_for(self, name, **reasons):
        """Returns the Workload once its conditions have these reasons."""

        def workload():
            found = self.ns.get(WORKLOAD, name)
            seen = {type: queues.condition(found, type).get("reason") for type in reasons}
            assert seen == reasons, found.get("status")
            return found

        return eventually(workload)

    def wait_for_queue(self, reason, **counts):
        def status():
            found = self.queue()
            assert queues.condition(found, "Active").get("reason") == reason, found.get("status")
            assert {name: found["status"][name] for name in counts} == counts
            return found["status"]

        return eventually(status)
