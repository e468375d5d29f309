"""What the API server accepts as a Volcano Job, with nothing of ours running."""

import pytest
import yaml

from batchyard.install.apply import install
from shared.api.catalog import DEFINITIONS
from shared.api.crd import MANAGED_BY
from shared.api.resources import CRD
from shared.api.volcano.job import DEFINITION, JOB
from shared.api.volcano.task import MAX_PODS, MAX_TASKS
from shared.errors import Problem
from shared.kube.crds import require_our_crd
from shared.kube.errors import ApiError
from tests.support.jobs import job, on, task
from tests.support.upstream import fields_missing_from, upstream_file

PAIRS = {"totalPartitions": 2, "partitionSize": 2}
BOTH = {"events": ["PodFailed", "PodEvicted"], "action": "AbortJob"}


@pytest.mark.parametrize(
    ("manifest", "field", "complaint"),
    [
        (job(task("a"), task("a")), "spec.tasks", "same name"),
        (job(task(""), task("default0")), "spec.tasks", "default name"),
        (job(task("A_b")), "spec.tasks[0].name", "should match"),
        (job(tasks=[]), "spec.tasks", "at least 1"),
        (job(task(replicas=2), minAvailable=3), "spec.minAvailable", "more than the replicas"),
        (job(task(minAvailable=2)), "spec.tasks[0].minAvailable", "more than the task's"),
        (job(task(replicas=-1)), "spec.tasks[0].replicas", "greater than or equal to 0"),
        (job(plugins={"horovod": []}), "spec.plugins", "the plugins are: env, svc"),
        (job(minSuccess=0), "spec.minSuccess", "greater than or equal to 1"),
        # B12: only the highest index makes this name too long.
        (job(task("t" * 30, 11), name="j" * 30), "spec.tasks", "longer than 63"),
        (job(task(replicas=0), name="j" * 64), "metadata.name", "63"),
        (job(policies=[on("PodFailed", "RestartJob"), BOTH]), "spec.policies", "two policies"),
        (job(task(policies=[BOTH, BOTH])), "spec.tasks[0].policies", "two policies"),
        (job(policies=[on("*", "RestartJob"), BOTH]), "spec.policies", "covers all"),
        (job(policies=[on(1, "AbortJob"), on(1, "RestartJob")]), "spec.policies", "exitCode is in"),
        (job(policies=[on(0, "AbortJob")]), "spec.policies[0].exitCode", "not a failure"),
        (job(policies=[BOTH | {"exitCode": 1}]), "spec.policies[0]", "or else exitCode"),
        (job(policies=[{"action": "AbortJob"}]), "spec.policies[0]", "or else exitCode"),
        (job(policies=[on(1, "SyncJob")]), "spec.policies[0].action", "Unsupported"),
        (job(policies=[on("OutOfSync", "AbortJob")]), "spec.policies[0].event", "Unsupported"),
        (job(policies=[on(1, "AbortJob", timeout="soon")]), "spec.policies[0].timeout", "match"),
        (job(task(replicas=3, partitionPolicy=PAIRS)), "spec.tasks[0].replicas", "totalPartitions"),
        (job(*(task(f"t{n}") for n in range(MAX_TASKS + 1))), "spec.tasks", f"most {MAX_TASKS}"),
        (job(task(replicas=MAX_PODS + 1)), "spec.tasks[0].replicas", str(MAX_PODS)),
        (job(task("a", MAX_PODS), task("b")), "spec.tasks", "split the job"),
    ],
)
def test_a_job_that_can_never_be_valid_is_refused(ns, manifest, field, complaint):
    with pytest.raises(ApiError) as raised:
        ns.create(JOB, manifest)

    assert f"{field}: " in str(raised.value)
    assert complaint in str(raised.value)


def test_a_job_at_every_limit_is_accepted_and_can_be_updated(ns):
    policies = [BOTH, *(on(code, "RestartPod") for code in range(1, 16))]
    tasks = [task(f"t{n}", policies=policies) for n in range(MAX_TASKS - 1)]
    tasks.append(task("t" * 27, MAX_PODS - len(tasks)))

    created = ns.create(JOB, job(*tasks, name="j" * 30))
    ns.kube.patch(JOB, created, {"spec": {"minAvailable": 1}})

    ns.kube.delete(JOB, created)


def test_defaults_are_filled_in(ns):
    spec = ns.create(JOB, job({"template": task()["template"]}))["spec"]

    assert (spec["maxRetry"], spec["queue"], spec["schedulerName"]) == (3, "default", "volcano")
    assert (spec["tasks"][0]["replicas"], spec["tasks"][0]["maxRetry"]) == (0, 3)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"minAvailable": 1, "priorityClassName": "high"}, None),
        ({"tasks": [task(replicas=5, minAvailable=2)]}, None),
        ({"maxRetry": 9}, "spec.maxRetry"),
        ({"policies": [BOTH]}, "spec.policies"),
        ({"tasks": [task(), task("more")]}, "cannot be added"),
        ({"tasks": [task("renamed")]}, "name cannot be changed"),
        ({"tasks": [task(pod={"hostNetwork": True})]}, "template cannot be changed"),
        ({"tasks": [task(maxRetry=9)]}, "maxRetry cannot be changed"),
        ({"tasks": [task(policies=[BOTH])]}, "policies cannot be changed"),
        ({"tasks": [task(dependsOn={"name": []})]}, "dependsOn cannot be changed"),
        ({"tasks": [task(topologyPolicy="none")]}, "topologyPolicy cannot be changed"),
        ({"tasks": [task("")]}, "name cannot be changed"),
        ({"tasks": [{"template": task()["template"]}]}, "name cannot be changed"),
    ],
)
def test_only_sizes_and_priority_can_be_changed(ns, change, complaint):
    created = ns.create(JOB, job())

    if complaint:
        with pytest.raises(ApiError, match=complaint):
            ns.kube.patch(JOB, created, {"spec": change})
    else:
        assert ns.kube.patch(JOB, created, {"spec": change})["metadata"]["generation"] == 2


def test_upstreams_manifests_are_accepted_but_for_the_invalid_one(kubectl):
    for path in sorted(upstream_file("manifests/volcano").glob("*.yaml")):
        applied = kubectl("apply", "--dry-run=server", "-f", path)

        if path.name == "invalid-duplicated-policy-event.yaml":
            assert applied.returncode == 1
            assert "spec.policies" in applied.stderr
            assert "an event is in two policies" in applied.stderr
        else:
            assert (path.name, applied.returncode, applied.stderr) == (path.name, 0, "")


def test_the_schema_has_every_field_of_upstreams():
    assert fields_missing_from(DEFINITION, "volcano") == []


def test_kubectl_explains_the_fields(kubectl):
    explained = kubectl("explain", "vcjob.spec.tasks.replicas")

    assert "The number of pods." in explained.stdout


def test_a_misspelt_field_is_refused_by_kubectl(kubectl, ns):
    applied = kubectl("apply", "-f", "-", stdin=yaml.dump(job(namespace=ns.name, minAvailble=1)))

    assert 'unknown field "spec.minAvailble"' in applied.stderr


def test_installing_again_changes_nothing(kube):
    def generations():
        return [kube.get(CRD, None, d.resource.name)["metadata"]["generation"] for d in DEFINITIONS]

    before = generations()
    install(kube)

    assert generations() == before


def test_anothers_crd_is_neither_replaced_nor_run_on(kube):
    theirs = DEFINITION.manifest()
    theirs["metadata"]["labels"] = {MANAGED_BY: "Helm"}
    schema = theirs["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    del schema["properties"]["status"]["properties"]["batchyard"]
    kube.apply(CRD, theirs)
    try:
        with pytest.raises(Problem, match="installed by something else"):
            install(kube)
        with pytest.raises(Problem, match=r"lacks \.status\.batchyard"):
            require_our_crd(kube, JOB)
    finally:
        kube.apply(CRD, DEFINITION.manifest())
    require_our_crd(kube, JOB)
