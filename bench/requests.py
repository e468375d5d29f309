"""What each kind of request costs the API server, for batchyard and for the Job controller."""

from functools import partial
from itertools import count

from bench.admission import new_team, write_admission
from bench.pods import TEMPLATE
from bench.report import show
from shared.api.batch import BATCH_JOB
from shared.api.events import Event
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import pick
from shared.api.resources import EVENT, POD
from shared.api.volcano.job import JOB
from tests.support import queues
from tests.support.jobs import job, task

_REFERENCE = "Create the Job controller's pod"


def request_cost(rig, times=1000):
    """It repeats what the controllers wrote for one job each. They are stopped meanwhile, so no
    request has a sequel. It leaves its objects behind."""
    team, admission = new_team(rig, cpu=1)
    ns, kube, results, numbers = team.ns, rig.kube, {}, count()
    spec = {"parallelism": 10, "completions": 10, "template": TEMPLATE}
    batch, volcano = {"metadata": {"name": "batch"}, "spec": spec}, job(task(replicas=10))
    ns.create(BATCH_JOB, batch)
    ns.create(JOB, volcano)
    pods = ns.wait_for_pods(20)
    rig.settle()
    batch_status, volcano_status = (
        ns.get(resource, manifest["metadata"]["name"])["status"]
        for resource, manifest in ((BATCH_JOB, batch), (JOB, volcano))
    )

    def measure(title, request, subjects=range(times)):
        before = rig.api_server_cpu()
        replies = rig.in_parallel(request, subjects)
        cost = (rig.api_server_cpu() - before) * 1000 / times
        results.setdefault(title, []).append({"CPU ms": cost})
        return replies

    def copy(resource, obj, _):
        metadata = pick(obj["metadata"], "labels", "annotations", "ownerReferences", "finalizers")
        return ns.create(resource, obj | {"metadata": metadata | {"name": f"c{next(numbers)}"}})

    def send_event(workload):
        kube.create(EVENT, Event("Admitted", "it may start").manifest(WORKLOAD, workload, 0))

    rig.plane.stop("kube-controller-manager")
    with rig.paused():
        for _ in range(rig.rounds):
            measure(_REFERENCE, partial(copy, POD, pods[min(pods)]))
            measure("Create a Volcano Job's pod", partial(copy, POD, pods[max(pods)]))
            for kind, resource, manifest, status in (
                ("batch/v1 Job", BATCH_JOB, batch, batch_status),
                ("Volcano Job", JOB, volcano, volcano_status),
            ):
                jobs = measure(f"Create a {kind}", partial(copy, resource, manifest))
                write = partial(kube.replace_status, resource, status=status)
                measure(f"Write a {kind}'s status", write, jobs)
            measure("Get a queue that does not exist", lambda _: ns.get(LOCAL_QUEUE, "default"))
            workload = queues.workload("", "main")
            workloads = measure("Create a Workload", partial(copy, WORKLOAD, workload))
            measure("Apply an admission", partial(write_admission, team, admission), workloads)
            measure("Create an Event", send_event, workloads)
    show("CPU of the API server and etcd for one request", results, _REFERENCE)
