"""What a RayJob does on a clock that the test sets."""

import json

import pytest

from shared.api.conditions import set_condition
from shared.api.ray.checks import job_problem
from shared.api.ray.cluster import RayCluster
from shared.api.ray.cluster_status import HEAD_READY, PROVISIONED, RayClusterStatus
from shared.api.ray.job import RayJob
from shared.api.times import format_time
from tests.support.ray import on_cluster, ray_cluster, ray_job
from workers.controllers.ray_job.children import Cluster, Submitter
from workers.controllers.ray_job.decide import decide
from workers.controllers.ray_job.observation import Observation, Reply

START = 1_800_000_000


class World:
    """It begins with the job Running. Times are seconds after its creation."""

    def __init__(self, start=0, **spec):
        self.obj, self.clusters, self.submitter = ray_job(**spec), [], None
        self.selected = self.deleted_at = None
        created = {"uid": "u", "generation": 1, "creationTimestamp": format_time(START)}
        self.obj["metadata"] |= created
        name = self.at(start).ray_cluster_name
        conditions = set_condition([], HEAD_READY, True, "", "", START)
        status = RayClusterStatus(
            conditions=set_condition(conditions, PROVISIONED, True, "", "", START),
            head={"podName": "head"},
            batchyard={"head": {"uid": "h"}},
        )
        self.clusters = [Cluster(name, "c", status, "head:8265")]
        self.at(start)

    def at(self, seconds, **answer):
        """With an answer, the last query is replied to."""
        now = START + seconds
        reply = Reply(**{"query": self.plan.query, "sent_at": now} | answer) if answer else None
        seen = Observation(
            RayJob.read(self.obj),
            self.obj["spec"],
            self.clusters,
            self.selected,
            self.submitter,
            reply=reply,
            deleted_at=self.deleted_at,
        )
        self.plan = decide(seen, now)
        self.obj["status"] = self.plan.status.to_json()
        return self.plan.status


def test_an_outage_of_ours_past_the_deadline_does_not_fail_a_job_that_succeeded():
    world = World(activeDeadlineSeconds=60)
    assert world.at(3600).job_deployment_status == "Running"
    assert world.at(3601, status="SUCCEEDED").job_deployment_status == "Complete"


def test_only_a_dashboard_that_still_fails_after_five_minutes_fails_the_job():
    world = World(backoffLimit=1)
    world.at(10, error="no answer")
    assert world.at(309, error="no answer").job_deployment_status == "Running"
    assert world.at(900).job_deployment_status == "Running"
    assert world.at(901, error="no answer").reason == "JobStatusCheckTimeoutExceeded"
    assert world.plan.query.stop


def test_a_job_that_ray_has_had_is_never_submitted_again():
    world = World()
    assert world.plan.submission["submission_id"] == world.plan.status.job_id
    world.at(1, status="RUNNING")
    assert world.plan.submission is None
    assert world.at(2, status="").message == "Ray no longer knows the job"


def test_a_deleted_job_stays_for_a_submission_that_may_be_on_its_way_to_a_shared_cluster():
    world = World()
    world.selected, world.deleted_at = world.clusters.pop(), START + 1
    world.obj["status"]["batchyard"]["spec"]["clusterSelector"] = {"ray.io/cluster": "shared"}
    world.at(1)
    world.at(15, status="")
    assert world.plan.query.stop
    assert not world.plan.release
    world.at(16, status="")
    assert world.plan.release


def test_a_job_past_its_deadline_is_stopped_even_if_its_submission_arrives_afterwards():
    world = World(activeDeadlineSeconds=60)
    world.at(60)
    assert world.at(60, status="").reason == "DeadlineExceeded"
    world.at(62, status="")
    assert world.plan.query.stop
    world.at(64, status="STOPPED")
    assert world.plan.query is None


def test_a_deleted_cluster_fails_the_attempt_and_is_not_made_again():
    world = World()
    world.clusters = []
    assert world.at(1).job_deployment_status == "Failed"
    assert not world.plan.creates


def test_a_submitter_that_fails_does_not_fail_a_job_that_runs():
    world = World(submissionMode="K8sJobMode")
    world.submitter = Submitter("s", "1", ended=True)
    world.at(1)
    assert world.at(100, status="RUNNING").job_deployment_status == "Running"
    assert world.at(200, status="SUCCEEDED").job_deployment_status == "Complete"


def test_a_submitter_gets_a_while_to_finish_its_log():
    world = World(submissionMode="K8sJobMode")
    world.submitter = Submitter("s", "1")
    assert world.at(1, status="SUCCEEDED").job_deployment_status == "Running"
    assert world.plan.timer == START + 31
    assert world.at(31).job_deployment_status == "Complete"


def test_no_shell_and_no_kubelet_reads_the_entrypoint():
    entrypoint = """echo "$(HOME)"; echo '$$'"""
    world = World(entrypoint=entrypoint, submissionMode="K8sJobMode")

    job = world.plan.create_submitter(lambda pod, _: pod, RayCluster.read(ray_cluster()))

    [container] = job["spec"]["template"]["spec"]["containers"]
    assert container["command"][:2] == ["python", "-c"]
    assert "$" not in container["command"][2]
    assert json.loads(container["args"][0])["entrypoint"] == entrypoint.replace("$", "$$")


@pytest.mark.parametrize(("change", "state"), [({"suspend": True}, "Suspending"), ({}, "Failed")])
def test_an_interactive_job_that_waits_heeds_suspend_and_its_deadline(change, state):
    world = World(submissionMode="InteractiveMode", activeDeadlineSeconds=60)
    assert world.at(59).job_deployment_status == "Waiting"
    world.obj["spec"] |= change
    assert world.at(60).job_deployment_status == state


@pytest.mark.parametrize("ending", ["FAILED", "STOPPED", "RUNNING"])
def test_a_rule_for_failure_covers_stops_and_deadlines(ending):
    rule = {"policy": "DeleteCluster", "condition": {"jobStatus": "FAILED", "ttlSeconds": 30}}
    world = World(deletionStrategy={"deletionRules": [rule]}, activeDeadlineSeconds=10)
    world.at(10, status=ending)
    assert (world.plan.delete_clusters, world.plan.timer) == ([], START + 40)
    world.at(40)
    assert world.plan.delete_clusters == world.clusters


def test_a_tick_cuts_the_time_to_live_short_and_its_run_starts_afresh():
    spec = {"shutdownAfterJobFinishes": True, "ttlSecondsAfterFinished": 3600}
    world = World(60, schedule="* * * * *", jobId="nightly", **spec)
    first = world.at(70, status="FAILED")
    assert world.at(119).job_deployment_status == "Failed"

    assert world.at(120).job_deployment_status == "Scheduling"
    assert world.plan.delete_clusters == world.clusters
    world.clusters = []
    assert world.at(125).job_deployment_status == "Scheduled"
    second = world.at(125)

    assert (first.failed, second.failed) == (1, 0)
    assert [first.job_id, second.job_id] == ["nightly-30000001", "nightly-30000002"]
    assert [run.outcome for run in second.batchyard.runs] == ["Failed", "Running"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"entrypoint": " "}, "entrypoint is empty"),
        ({"runtimeEnvYAML": "- a"}, "must be mappings"),
        ({"runtimeEnvYAML": "[" * 600}, "is not YAML"),
        ({"runtimeEnvYAML": "a: &a 1\nb: [" + "*a," * 9 + "]"}, "aliases"),
        ({"entrypointResources": "{TPU: 1}"}, "JSON object of numbers"),
        ({"submissionMode": "InteractiveMode"}, "cannot have a schedule"),
        (
            {"deletionStrategy": {"onSuccess": {"policy": "DeleteSelf"}}} | on_cluster(),
            "would delete the schedule",
        ),
    ],
)
def test_what_is_wrong_with_a_spec(spec, message):
    assert message in job_problem(RayJob.read(ray_job(**spec)).spec, repeats_in_place=True)
