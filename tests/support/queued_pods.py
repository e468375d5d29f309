"""Builders for queued pods and the serving kinds, and waits for them on a real API server."""

from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.pods.metadata import GROUP_NAME, TOTAL_COUNT_ANNOTATION, is_gated
from shared.api.resources import POD
from tests.support.jobs import cpus
from tests.support.waiting import eventually

PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"


def pod(name, cpu=1, *, queue="main", labels=None, annotations=None, metadata=None, **spec):
    labels = ({} if queue is None else {QUEUE_LABEL: queue}) | (labels or {})
    own = {"name": name, "labels": labels, "annotations": annotations or {}}
    return POD.manifest(own | (metadata or {}), spec={"restartPolicy": "Never"} | cpus(cpu) | spec)


def member(name, total, cpu=1, *, group="ring", labels=None, annotations=None, **fields):
    labels = {GROUP_NAME: group} | (labels or {})
    annotations = {TOTAL_COUNT_ANNOTATION: str(total)} | (annotations or {})
    return pod(name, cpu, labels=labels, annotations=annotations, **fields)


def serving(resource, replicas, name="web", *, queue="main", pod=None, **spec):
    """A Deployment or StatefulSet whose pods take one CPU each."""
    template = {"metadata": {"labels": {"app": name}}, "spec": cpus(1) | (pod or {})}
    spec |= {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    labels = {QUEUE_LABEL: queue} if queue else {}
    return resource.manifest({"name": name, "labels": labels}, spec=spec)


def wait_for_gates(ns, *, started, gated):
    """Takes names or counts. Returns the pods, leaving out those that have ended."""

    def pods():
        found = {
            name: pod
            for name, pod in ns.pods().items()
            if pod["status"]["phase"] not in ("Succeeded", "Failed")
        }
        waiting = {name for name, pod in found.items() if is_gated(pod)}
        for names, wanted in ((found.keys() - waiting, started), (waiting, gated)):
            assert (len(names) if isinstance(wanted, int) else sorted(names)) == wanted, waiting
        return [found]

    return eventually(pods)[0]


def wait_for_usage(team, cpu, pending=0):
    def usage():
        status = team.queue().get("status", {})
        flavors = status.get("flavorsReservation")
        used = flavors and flavors[0]["resources"][0]["total"]
        assert (str(used), status.get("pendingWorkloads")) == (str(cpu), pending), status
        return True

    eventually(usage)


def workloads(ns):
    return {each["metadata"]["name"]: each for each in ns.kube.list(WORKLOAD, ns.name)}
