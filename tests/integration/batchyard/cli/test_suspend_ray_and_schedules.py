"""`suspend` and `resume` on Ray's kinds and on schedules."""

import pytest

from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.ray.job import RAY_JOB
from shared.api.volcano.cron_job import CRON_JOB
from tests.support.jobs import cron_job
from tests.support.ray import ray_cron_job, ray_job, wait_for_job
from tests.support.team import Team
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running", "ray")


def test_a_ray_job_is_held_both_before_and_after_its_first_admission(cli, ns):
    labels = {QUEUE_LABEL: "main"}
    ns.create(RAY_JOB, ray_job("sleep 600", labels=labels, suspend=True))
    wait_for_job(ns, "Suspended", reason="WaitingForQuota")
    eventually(lambda: "LocalQueue main does not exist" in cli("explain", "train").out)
    assert cli("suspend", "train").out == "rayjob/train suspended\n"

    with Team(ns) as team:
        team.open(cpu=8)
        [workload] = ns.kube.list(WORKLOAD, ns.name)
        team.wait_for(workload["metadata"]["name"], QuotaReserved="Deactivated")
        assert cli("resume", "train").out == "rayjob/train resumed\n"
        wait_for_job(ns, "Running")

        assert cli("suspend", "train").out == "rayjob/train suspended\n"
        wait_for_job(ns, "Suspended")
        team.wait_for_queue("Ready", admittedWorkloads=0, pendingWorkloads=0)
        assert cli("resume", "train").out == "rayjob/train resumed\n"
        wait_for_job(ns, "Running", failed=None)


def test_schedules_of_each_kind_are_paused_resumed_and_deleted(cli, ns):
    schedules = {
        "a": (RAY_JOB, ray_job(name="a", schedule="@yearly")),
        "b": (RAY_CRON_JOB, ray_cron_job("@yearly", name="b")),
        "c": (CRON_JOB, cron_job("@yearly", name="c")),
    }

    def wait_until(ticking):
        def settled():
            found = [ns.get(resource, name) for name, (resource, _) in schedules.items()]
            return all(("nextScheduleTime" in each.get("status", {})) == ticking for each in found)

        eventually(settled)

    for resource, manifest in schedules.values():
        ns.create(resource, manifest)
    wait_until(ticking=True)

    run = cli("suspend", "a", "b", "cronvj/c")
    assert run.out == "rayjob/a suspended\nraycronjob/b suspended\ncronvcjob/c suspended\n"
    wait_until(ticking=False)

    assert cli("resume", *schedules).code == 0
    wait_until(ticking=True)

    assert cli("delete", "b", "c").out == "raycronjob/b deleted\ncronvcjob/c deleted\n"
