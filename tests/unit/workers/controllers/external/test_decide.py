import pytest

from shared.api.batch import BATCH_JOB, BEFORE_START_ANNOTATION
from shared.api.described.description import Description
from shared.api.described.fields import UnreadableJob
from shared.api.described.kinds import TRAIN_JOB
from shared.api.kueue.topology_annotations import POD_INDEX_OFFSET, TOPOLOGY_GATE
from shared.api.kueue.workload import PodSet
from tests.simulation.api import _merged as patched
from tests.support import described
from tests.support.described import (
    KINDS,
    MPI_JOB,
    job_set,
    pytorch_job,
    queued,
    replicated_job,
    template,
)
from workers.controllers.external.batch_job import BatchJob
from workers.controllers.external.decide import DescribedJob
from workers.controllers.external.train_job import TrainJob
from workers.jobframework.pod_ids import pod_ids
from workers.jobframework.request import RankLabels

RENDER = Description.model_validate(described.RENDER_DESCRIPTION)
OWN = {"nodeSelector": {"zone": "a"}, "tolerations": [{"key": "own"}]}
STEP = "trainer.kubeflow.org/trainjob-ancestor-step"


def read(obj, runtime=None):
    kind = KINDS.get(obj["kind"], RENDER)
    if kind.resource == TRAIN_JOB:
        return TrainJob(kind, obj, runtime)
    return (BatchJob if kind.resource == BATCH_JOB else DescribedJob)(kind, obj)


def placed(template):
    spec = template["spec"]
    more = {
        "nodeSelector": {"pool": "spot"},
        "tolerations": [*spec.get("tolerations", ()), {"key": "spot"}],
        "schedulingGates": [*spec.get("schedulingGates", ()), {"name": TOPOLOGY_GATE}],
    }
    labels = {"kueue.x-k8s.io/podset": "any"}
    return patched(template, {"metadata": {"labels": labels}, "spec": more})


def started(obj, runtime=None):
    job = read(obj, runtime)
    request = job.quota_request()
    templates = {name: placed(each) for name, each in request.templates.items()}
    for patch in job.start_patches(templates, len(request.wanted)):
        obj = patched(obj, patch)
    return obj


def runtime_of(*replicated, **policy):
    return {"spec": {"mlPolicy": policy, "template": {"spec": {"replicatedJobs": [*replicated]}}}}


def step(name, ancestor=None, **job):
    node = {"containers": [{"name": "node", "resources": {"requests": {"cpu": 1}}}]}
    made = replicated_job(name, pod=node | OWN, **job)
    return patched(made, {"template": {"metadata": {"labels": {STEP: ancestor}}}})


def train_job(**spec):
    return queued(TRAIN_JOB, {"runtimeRef": {"name": "torch"}} | spec)


TORCH = runtime_of(step("data", "dataset-initializer"), step("node", "trainer"), numNodes=2)


@pytest.mark.parametrize(
    ("kind", "field"),
    [
        ("PyTorchJob", "pytorch"),
        ("TFJob", "tf"),
        ("XGBoostJob", "xgb"),
        ("PaddleJob", "paddle"),
        ("JAXJob", "jax"),
    ],
)
def test_each_of_kubeflows_roles_is_charged_however_it_is_spelt(kind, field):
    roles = {"Worker": {"template": template()}, "worker": {"replicas": 3, "template": template()}}
    policy = {"schedulingPolicy": {"priorityClass": "high"}, "activeDeadlineSeconds": 60}
    spec = {f"{field}ReplicaSpecs": roles, "runPolicy": policy}

    request = read(queued(KINDS[kind].resource, spec)).quota_request()

    assert request.wanted == pod_ids({"worker": 1, "worker-1": 3})
    assert (request.priority_class, request.active_deadline_seconds) == ("high", 60)
    assert request.ranks["worker"].pod_index == "training.kubeflow.org/replica-index"


@pytest.mark.parametrize("launcher_works", [False, True])
def test_an_mpi_launcher_that_works_too_takes_the_first_index(launcher_works):
    roles = {role: {"template": template()} for role in ("Launcher", "Worker")}
    job = queued(MPI_JOB, {"mpiReplicaSpecs": roles, "runLauncherAsWorker": launcher_works})

    roles = started(job)["spec"]["mpiReplicaSpecs"]

    offsets = {name: POD_INDEX_OFFSET in str(each) for name, each in roles.items()}
    assert offsets == {"Launcher": False, "Worker": launcher_works}


def test_a_job_set_is_charged_for_the_pods_that_run_at_once():
    request = read(
        job_set(
            replicated_job("a", 2, parallelism=4),
            replicated_job("b", 3, parallelism=4, completions=2),
            replicated_job("c", 0),
        )
    ).quota_request()

    assert request.wanted == pod_ids({"a": 8, "b": 6})
    labels = "batch.kubernetes.io/job-completion-index", "jobset.sigs.k8s.io/job-index"
    assert request.ranks["b"] == RankLabels(*labels, 3)


@pytest.mark.parametrize(("spec", "left"), [({}, 2), ({"failurePolicy": {"maxRestarts": 1}}, 6)])
def test_jobs_that_succeeded_give_back_quota_unless_they_may_run_again(spec, left):
    obj = job_set(replicated_job("a", 3, parallelism=2), **spec)
    counts = {"name": "a", "succeeded": 2, "ready": 1, "active": 1}

    request = read(obj | {"status": {"replicatedJobsStatus": [counts]}}).quota_request()

    assert request.wanted == request.held == pod_ids({"a": left})
    assert request.ready


@pytest.mark.parametrize(
    ("status", "succeeded"),
    [({}, None), ({"phase": "Busy"}, None), ({"phase": "Done"}, True), ({"phase": "Lost"}, False)],
)
def test_a_field_can_say_how_a_job_ended(status, succeeded):
    request = read(described.render(2) | {"status": status}).quota_request()

    assert getattr(request.completion, "succeeded", None) == succeeded
    assert len(request.wanted) == (2 if succeeded is None else 0)


@pytest.mark.parametrize(
    ("farm", "cause"),
    [
        (None, "it has no pods at spec.farm"),
        ({"size": 0}, "it has no pods at spec.farm"),
        ({"size": "2"}, "spec.farm.size must be a whole number"),
        ({"size": -1}, "spec.farm.size must be a whole number"),
        ({"size": 10**9}, "at most 100000 can be queued"),
        ({"pod": "busybox"}, "spec.farm.pod must be a pod template"),
        ({"pod": {"spec": {"nodeSelector": ["a"]}}}, "spec.farm.pod must be a pod template"),
        ({"pod": {"metadata": {"labels": {"a": 1}}}}, "spec.farm.pod must be a pod template"),
        ({"pod": {"spec": {"tolerations": ["a"]}}}, "spec.farm.pod must be a pod template"),
    ],
)
def test_a_job_that_cannot_be_charged_says_why(farm, cause):
    with pytest.raises(UnreadableJob, match=cause):
        read(patched(described.render(1), {"spec": {"farm": farm}})).quota_request()


@pytest.mark.parametrize(
    "obj",
    [
        job_set(replicated_job("a", pod=OWN), replicated_job("b"), suspend=True),
        patched(pytorch_job(), {"spec": {"runPolicy": {"suspend": True}}}),
        patched(described.render(2), {"spec": {"control": {"paused": True}}}),
        train_job(suspend=True),
        train_job(suspend=True, runtimePatches=[{"manager": "me"}]),
        queued(
            BATCH_JOB,
            {
                "suspend": True,
                "parallelism": 1,
                "template": template(**OWN, schedulingGates=[{"name": "own"}]) | {"metadata": {}},
            },
        ),
    ],
    ids=lambda obj: obj["kind"],
)
def test_a_start_changes_nothing_that_is_charged_and_a_stop_undoes_it(obj):
    running = started(obj, TORCH)
    job = read(running)
    assert (job.is_started, job.is_suspended) == (True, False)
    assert "'pool': 'spot'" in str(running["spec"])
    assert TOPOLOGY_GATE in str(running["spec"])
    assert job.quota_request().templates == read(obj, TORCH).quota_request().templates

    stopped = patched(running, job.suspend_patch())
    restored = patched(stopped, read(stopped).restore_patch())

    assert restored["spec"] == obj["spec"]
    assert BEFORE_START_ANNOTATION not in restored["metadata"]["annotations"]


def test_an_edit_that_came_with_the_stop_is_kept():
    edit = {"pod": {"spec": {"nodeSelector": {"zone": "b"}}}}
    stopped = patched(started(described.render(1)), {"spec": {"farm": edit}})

    restored = patched(stopped, read(stopped).restore_patch())

    assert restored["spec"]["farm"]["pod"] == template(nodeSelector={"zone": "b"})


def test_a_job_that_kueue_started_is_restored_as_its_workload_has_it():
    original = template(**OWN)
    running = patched(described.render(1), {"spec": {"farm": {"pod": placed(original)}}})
    pod_set = PodSet.read({"name": "farm", "count": 1, "template": original})

    adopted = patched(running, read(running).adoption_patch([pod_set]))

    assert read(adopted).quota_request().templates == {"farm": original}


MPI = (step("launcher", "trainer"), step("node"))


@pytest.mark.parametrize(
    ("runtime", "nodes", "charged"),
    [
        (TORCH, None, {"data": (1, 1), "node": (2, 4)}),
        (TORCH, 5, {"data": (1, 1), "node": (5, 4)}),
        (runtime_of(*MPI, mpi={}), 3, {"launcher": (1, 4), "node": (3, 1)}),
        (
            runtime_of(*MPI, mpi={"runLauncherAsNode": True}),
            3,
            {"launcher": (1, 4), "node": (2, 4)},
        ),
    ],
)
def test_a_train_job_overrides_its_runtime(runtime, nodes, charged):
    trainer = patched({"resourcesPerNode": {"requests": {"cpu": 4}}}, {"numNodes": nodes})

    groups = read(train_job(trainer=trainer), runtime).groups

    assert charged == {
        g.name: (g.count, g.template["spec"]["containers"][0]["resources"]["requests"]["cpu"])
        for g in groups
    }


def test_a_train_jobs_own_patches_choose_its_nodes():
    pod = {"spec": {"nodeSelector": {"gpu": "a100"}, "containers": [{"name": "node", "env": []}]}}
    jobs = [{"name": "node", "template": {"spec": {"template": pod}}}]
    patch = {
        "manager": "me",
        "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}},
    }

    spec = read(train_job(runtimePatches=[patch]), TORCH).quota_request().templates["node"]["spec"]

    assert spec["nodeSelector"] == {"zone": "a", "gpu": "a100"}
    assert spec["containers"][0]["resources"] == {"requests": {"cpu": 1}}
