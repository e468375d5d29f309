"""A namespace with the label batchyard.io/require-queue, where nothing runs outside quota."""

import pytest

from batchyard.install.policies import install_policies, mutating_policy_version, policies
from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.topology_annotations import WORKLOAD_ANNOTATION
from shared.api.kueue.workload import WORKLOAD
from shared.api.managed import REQUIRE_QUEUE_LABEL
from shared.api.objects import controller_reference
from shared.api.pods.metadata import ADMISSION_GATE, is_gated
from shared.api.pods.serving import DEPLOYMENT
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.scope import Scope
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from shared.api.volcano.queue import QUEUE
from shared.kube.errors import ApiError
from tests.support import jobs, queues, ray
from tests.support.authors import ONE_CPU, dry_run, require_a_queue, unqueued
from tests.support.described import JOB_SET, PYTORCH_JOB
from tests.support.namespace import Namespace
from tests.support.operators import operate
from tests.support.queued_pods import pod, wait_for_gates, wait_for_usage
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("crds", "running", "ray")

NO_DEFAULT = "LocalQueue default does not exist in namespace {}: create it, or name another"


def open_default(ns, team, cpu):
    team.open(cpu=cpu, memory="9Gi")
    ns.create(LOCAL_QUEUE, queues.local_queue("default", team.name))


def reasons(ns):
    workloads = ns.kube.list(WORKLOAD, ns.name)
    return [queues.condition(each, "QuotaReserved").get("message", "") for each in workloads]


def start(ns, team, resource, pods=2, **fields):
    open_default(ns, team, cpu=3)
    require_a_queue(ns)
    created = ns.create(resource, unqueued(resource, **fields))
    eventually(lambda: operate(ns) or len(ns.pods()) == pods)
    return created


def test_every_kind_waits_for_the_default_queue_and_is_charged_once(ns, team):
    require_a_queue(ns)
    kinds = JOB, BATCH_JOB, RAY_CLUSTER, RAY_JOB, JOB_SET, PYTORCH_JOB, POD, DEPLOYMENT
    for resource in kinds:
        name = f"{resource.kind}-{resource.group[:7]}x".lower().replace(".", "")
        ns.create(resource, unqueued(resource) | {"metadata": {"name": name}})

    waiting = NO_DEFAULT.format(ns.name)
    eventually(lambda: sum(waiting in each for each in reasons(ns)) == len(kinds) + 1)
    operate(ns)
    wait_for_gates(ns, started=0, gated=3)

    open_default(ns, team, cpu=99)
    eventually(lambda: operate(ns) or len(ns.pods()) == 2 * len(kinds) - 1)
    wait_for_gates(ns, started=2 * len(kinds) - 1, gated=0)
    wait_for_usage(team, cpu=2 * len(kinds))


def test_a_cron_jobs_run_goes_to_the_default_queue(ns, team):
    require_a_queue(ns)
    ns.create(CRON_JOB, jobs.cron_job("@every 1s", concurrencyPolicy="Forbid"))
    eventually(lambda: any(NO_DEFAULT.format(ns.name) in each for each in reasons(ns)))
    assert ns.pods() == {}


def test_naming_a_volcano_queue_does_not_open_it_to_the_namespace(ns, kube):
    other = Namespace(kube)
    require_a_queue(ns)
    queue = kube.create(QUEUE, QUEUE.manifest({"name": ns.name}))
    ns.create(JOB, jobs.job(queue=ns.name))
    eventually(lambda: any("does not exist in namespace" in each for each in reasons(ns)))

    other.create(JOB, jobs.job(queue=ns.name))
    other.wait_for_pods(1)
    assert (kube.list(LOCAL_QUEUE, ns.name), ns.pods()) == ([], {})
    other.clear(JOB, POD)
    kube.delete(QUEUE, queue)


def test_running_work_goes_on_and_what_it_adds_needs_quota(ns, team, author):
    kinds = JOB, BATCH_JOB, RAY_CLUSTER
    _, batch_job, cluster = (ns.create(each, unqueued(each)) for each in kinds)
    before = sorted(ns.wait_for_pods(6))
    open_default(ns, team, cpu=1)
    require_a_queue(ns)

    group = ray.group(replicas=3, container=ONE_CPU)
    group["template"]["metadata"] = {"annotations": {WORKLOAD_ANNOTATION: "forged"}}
    author.patch(RAY_CLUSTER, cluster, {"spec": {"workerGroupSpecs": [group]}})
    assert set(before) < set(wait_for_gates(ns, started=7, gated=1))
    wait_for_usage(team, cpu=1, pending=1)
    with pytest.raises(ApiError, match="this job is in no queue: give it the label"):
        author.patch(BATCH_JOB, batch_job, {"spec": {"parallelism": 9}})


def test_the_submitter_of_a_job_on_a_selected_cluster_needs_quota(ns, team):
    start(ns, team, RAY_CLUSTER)
    template = ray.template({"resources": {"requests": {"cpu": 2}}})
    template["metadata"] = {"annotations": {WORKLOAD_ANNOTATION: "forged"}}
    spec = {"submissionMode": "K8sJobMode", "submitterPodTemplate": template}
    ns.create(RAY_JOB, ray.ray_job(**ray.on_cluster("train"), **spec))

    wait_for_usage(team, cpu=2, pending=1)
    wait_for_gates(ns, started=2, gated=1)


@pytest.mark.parametrize(
    ("resource", "pods", "fields"),
    [(JOB_SET, 2, {}), (RAY_JOB, 3, {"submissionMode": "K8sJobMode"})],
    ids=["JobSet", "RayJob"],
)
def test_a_child_job_can_be_neither_changed_nor_forged(ns, team, author, resource, pods, fields):
    uid = start(ns, team, resource, pods, **fields)["metadata"]["uid"]
    child = ns.kube.list(BATCH_JOB, ns.name)[0]

    for patch in ({"spec": {"parallelism": 5}}, {"metadata": {"ownerReferences": None}}):
        with pytest.raises(ApiError, match="runs on the quota of the job that owns it"):
            author.patch(BATCH_JOB, child, patch)
    with pytest.raises(ApiError, match="runs on the quota of the job that owns it"):
        author.delete(BATCH_JOB, child)
    owner = controller_reference(resource, "train", uid) | {"blockOwnerDeletion": False}
    metadata = {"name": "forged", "namespace": ns.name, "ownerReferences": [owner]}
    with pytest.raises(ApiError, match=r"only (its|a job's) operator can"):
        author.create(BATCH_JOB, unqueued(BATCH_JOB) | {"metadata": metadata})
    author.patch(BATCH_JOB, child, {"metadata": {"labels": {"team": "ours"}}})


def test_a_described_job_cannot_shake_off_its_pods(ns, team, editor):
    job = start(ns, team, PYTORCH_JOB)

    with pytest.raises(ApiError, match="without --cascade=orphan"):
        editor.delete(PYTORCH_JOB, job, propagation="Orphan")
    with pytest.raises(ApiError, match="a finalizer would keep this job's pods running"):
        editor.patch(PYTORCH_JOB, job, {"metadata": {"finalizers": ["orphan"]}})
    manual = unqueued(BATCH_JOB, manualSelector=True, selector={"matchLabels": {"a": "b"}})
    manual["spec"]["template"]["metadata"] = {"labels": {"a": "b"}}
    with pytest.raises(ApiError, match=r"remove spec\.manualSelector"):
        editor.create(BATCH_JOB, manual | {"metadata": {"name": "own", "namespace": ns.name}})
    editor.delete(PYTORCH_JOB, job, propagation="Foreground")
    wait_for_usage(team, cpu=0)


def test_a_pod_cannot_grow_leave_its_job_or_name_a_node(ns, team, editor):
    start(ns, team, JOB)
    running = next(iter(ns.pods().values()))

    larger = [{"name": "app", "resources": {"requests": {"cpu": "9"}}}]
    path = f"{POD.path(ns.name, running['metadata']['name'])}/resize"
    strategic = "application/strategic-merge-patch+json"
    with pytest.raises(ApiError, match="a pod cannot grow in place"):
        editor.transport.request(
            "PATCH", path, {"spec": {"containers": larger}}, content_type=strategic
        )
    for patch in ({"ownerReferences": None}, {"labels": {"volcano.sh/job-name": None}}):
        with pytest.raises(ApiError, match="leave them as they are"):
            editor.patch(POD, running, {"metadata": patch})
    editor.patch(
        POD, running, {"metadata": {"labels": {"a": "b"}, "annotations": {"ray.io/a": ""}}}
    )
    with pytest.raises(ApiError, match="use a nodeSelector"):
        ns.create(POD, pod("pinned", queue=None, nodeName="node"))


def test_without_mutating_policies_only_such_a_namespace_refuses(ns, kube):
    def is_refused(resource, obj):
        try:
            return not dry_run(ns, resource, obj)
        except ApiError as error:
            return "has no MutatingAdmissionPolicy" in str(error)

    labelled = unqueued(JOB_SET) | {"metadata": {"name": "a", "labels": {QUEUE_LABEL: "main"}}}
    running = [(POD, pod("a", queue=None)), (POD, pod("a")), (BATCH_JOB, unqueued(BATCH_JOB))]
    running.append((JOB_SET, labelled))
    everything = policies(mutating_policy_version(kube), Scope())
    bindings = [each for each in everything if each[0].kind == "MutatingAdmissionPolicyBinding"]
    try:
        for resource, binding in bindings:
            kube.transport.request("DELETE", resource.path(None, binding["metadata"]["name"]))
        eventually(lambda: not is_gated(dry_run(ns, POD, pod("a"))))
        assert not any(is_refused(*each) for each in running)

        ns.label({REQUIRE_QUEUE_LABEL: "true"})
        eventually(lambda: all(is_refused(*each) for each in running))
        dry_run(ns, POD, pod("a", schedulingGates=[{"name": ADMISSION_GATE}]))
        dry_run(ns, JOB_SET, labelled | {"spec": labelled["spec"] | {"suspend": True}})
        ns.create(JOB, unqueued(JOB))
        eventually(lambda: any(NO_DEFAULT.format(ns.name) in each for each in reasons(ns)))
    finally:
        install_policies(kube, Scope())
