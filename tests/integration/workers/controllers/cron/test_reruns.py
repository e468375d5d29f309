"""A past tick runs again once for each request, for every kind that has a schedule."""

from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.ray.job import RAY_JOB
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from tests.support.jobs import cron_job, job
from tests.support.ray import on_cluster, ray_cluster, ray_cron_job, ray_job, run_spec
from tests.support.waiting import eventually

SCHEDULES = {"in-place": RAY_JOB, "ray": RAY_CRON_JOB, "volcano": CRON_JOB}
DAYS = [f"2026-01-0{day}T00:00:00Z" for day in range(1, 7)]


def entrypoint(folder, name):
    """It notes its tick, waits until the test lets that tick end, and fails."""
    tick = "$BATCHYARD_SCHEDULED_TIME"
    wait = f"until [ -e {folder}/{tick} ]; do sleep 0.1; done"
    return f"echo {tick} >> {folder}/{name}; {wait}; echo no data for {tick}; exit 3"


def let_end(folder, days):
    for day in days:
        (folder / day).touch()


def test_ticks_run_again_once_through_a_killed_worker_and_a_lost_redis(
    ns, cli, ray, deployment, empty_redis, tmp_path
):
    def ran(name):
        if name != "volcano":
            return (tmp_path / name).read_text().split() if (tmp_path / name).exists() else []
        pods = [each["spec"]["tasks"][0]["template"]["spec"] for each in ns.kube.list(JOB, ns.name)]
        return [pod["containers"][0]["env"][0]["value"] for pod in pods]

    def runs(name):
        return ns.get(SCHEDULES[name], name)["status"]["batchyard"].get("runs", [])

    deployment.start("watch")
    worker = deployment.start("worker")
    ns.create(RAY_CLUSTER, ray_cluster())
    daily = {"schedule": "@daily", "suspend": True}
    ns.create(
        RAY_JOB, ray_job(entrypoint(tmp_path, "in-place"), "in-place", **daily, **on_cluster())
    )
    ns.create(
        RAY_CRON_JOB,
        ray_cron_job(
            name="ray", job=run_spec(entrypoint(tmp_path, "ray"), **on_cluster()), **daily
        ),
    )
    template = {"spec": job(activeDeadlineSeconds=1)["spec"]}
    ns.create(
        CRON_JOB, cron_job(name="volcano", jobTemplate=template, failedJobsHistoryLimit=20, **daily)
    )

    for name in SCHEDULES:
        asked = cli("trigger", name, "--from", "2026-01-01", "--to", "2026-01-06")
        assert f"will run 6 ticks, from {DAYS[0]} to {DAYS[-1]}, again" in asked.out, asked.err
    for loses_redis, days in ((False, DAYS[:2]), (True, DAYS[2:4])):
        let_end(tmp_path, days)
        eventually(lambda days=days: all(days[-1] in ran(name) for name in SCHEDULES), 90)
        worker.kill()
        if loses_redis:
            empty_redis.flushall()
        worker = deployment.start("worker")
    let_end(tmp_path, DAYS)
    for name in SCHEDULES:
        assert cli("trigger", name, "--at", "2026-01-02").code == 0

    for name in SCHEDULES:
        eventually(lambda name=name: [run["outcome"] for run in runs(name)] == ["Failed"] * 7, 90)
        assert ran(name) == [*DAYS, DAYS[1]]
        assert "waiting" not in ns.get(SCHEDULES[name], name)["status"]["batchyard"]["reruns"]

    shown = cli("schedules", "in-place").out
    assert f"{DAYS[2]} (again)   Failed" in shown
    assert f": no data for {DAYS[2]}\n" in shown
    assert f"Ran again without success: {DAYS[0]}, " in shown
    assert cli("logs", runs("in-place")[2]["name"]).out == f"no data for {DAYS[2]}\n"
    assert cli("logs", runs("ray")[-1]["name"], "--tail", "1").out == f"no data for {DAYS[1]}\n"
    pruned = cli("logs", runs("ray")[0]["name"]).err
    assert "has no log: its job is gone" in pruned
    assert f"no data for {DAYS[0]}" in pruned
