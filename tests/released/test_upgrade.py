"""This checkout starts on the objects that a release left, with an empty Redis.

`scenario.py` says what is under way in each namespace.
"""

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.workload import WORKLOAD
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from tests.released import backup, behaviour, records, scenario
from tests.released.installation import ExistingNamespace, installation, start, wait_until_idle
from tests.support import queues, ray
from tests.support.jobs import cpus, task
from tests.support.kubelet import exited
from tests.support.ray_stand_in import Driver, Head
from tests.support.team import Team
from tests.support.waiting import eventually


@pytest.fixture(scope="module", params=records.RELEASES)
def site(request, tmp_path_factory):
    home, logs = tmp_path_factory.mktemp("plane"), tmp_path_factory.mktemp("logs")
    (home / "format").write_text("1\n")
    objects = backup.restore(records.read(request.param, "stored-objects"), home)
    with installation(home, logs) as site:
        site.release, site.objects = request.param, list(objects.values())
        resume_ray(site)
        start(site)
        wait_until_idle(site)
        site.taken_up = {resource: site.kube.list(resource) for resource in scenario.SAVED}
        yield site
    for process in site.deployment.processes:
        assert "Traceback" not in process.log, process.log_path
    assert site.deployment.records("a turn failed") == []


def resume_ray(site):
    """The RayJob's driver is still running in its head, until the file `done` appears."""
    [ray_job] = stored(site, RAY_JOB)
    driver = Driver({"entrypoint": f"until [ -e {site.folder}/done ]; do sleep 0.1; done"})
    address = ray_job["status"]["rayClusterStatus"]["head"]["podIP"]
    drivers = {ray_job["status"]["jobId"]: driver}
    site.ray.heads[address] = Head(backup.SECRET_VALUE, drivers=drivers)


def stored(site, resource, namespace=None):
    return [
        obj
        for obj in site.objects
        if (obj["apiVersion"], obj["kind"]) == (resource.api_version, resource.kind)
        and namespace in (None, obj["metadata"].get("namespace"))
    ]


def by_uid(objects):
    return {obj["metadata"]["uid"]: obj for obj in objects}


def lives(objects):
    """Which objects exist, and whether each is being deleted."""
    return {
        (each["namespace"], each["name"], each["uid"], "deletionTimestamp" in each)
        for each in (obj["metadata"] for obj in objects)
    }


def keeps_its_pods(site, ns):
    return lives(stored(site, POD, ns.name)) <= lives(ns.pods().values())


def case(site, name):
    ns = ExistingNamespace(site.kube, name)
    return ns, Team(ns)


@pytest.mark.parametrize("resource", [POD, WORKLOAD, JOB, RAY_CLUSTER], ids=lambda each: each.kind)
def test_none_is_created_replaced_or_deleted(site, resource):
    assert stored(site, resource)
    assert lives(site.taken_up[resource]) == lives(stored(site, resource))


@pytest.mark.parametrize(
    "resource", [JOB, CRON_JOB, RAY_CLUSTER, RAY_JOB], ids=lambda each: each.kind
)
def test_our_records_in_the_status_are_kept(site, resource):
    def contains(new, old):
        if isinstance(old, dict):
            return all(name in new and contains(new[name], old[name]) for name in old)
        if isinstance(old, list):
            return len(new) == len(old) and all(map(contains, new, old))
        return new == old

    now = by_uid(site.taken_up[resource])
    for uid, obj in by_uid(stored(site, resource)).items():
        old, new = obj["status"]["batchyard"], now[uid]["status"]["batchyard"]
        assert contains(new, old), (new, old)


def test_admitted_workloads_keep_their_admissions(site):
    now = by_uid(site.taken_up[WORKLOAD])
    admitted = [each for each in stored(site, WORKLOAD) if queues.is_true(each, "Admitted")]

    assert admitted
    for uid, old in by_uid(admitted).items():
        assert now[uid]["status"]["admission"] == old["status"]["admission"]
        assert queues.is_true(now[uid], "Evicted") == queues.is_true(old, "Evicted")


def test_a_job_that_grew_holds_its_quota_and_gives_back_what_it_drops(site):
    ns, team = case(site, "running")
    team.submit("next")
    team.wait_for("next", QuotaReserved="WaitingForQuota")

    ns.kube.patch(JOB, ns.get(JOB, "train"), {"spec": {"tasks": [task(replicas=2, pod=cpus(1))]}})

    team.wait_for("next", Admitted="Admitted")
    ns.wait_for_job(phase="Running", running=2, retryCount=0)
    assert lives(ns.pods().values()) < lives(stored(site, POD, ns.name))


def test_a_restart_goes_on_and_is_counted_once(site):
    ns, team = case(site, "restarting")
    ns.wait_for_job(phase="Restarting", terminating=1)

    ns.kube.delete(POD, ns.get(POD, "train-main-1"), grace_seconds=0)

    ns.wait_for_job(pending=2, retryCount=1)
    attempts = [
        pod["metadata"]["annotations"]["batchyard.io/attempt"] for pod in ns.pods().values()
    ]
    assert attempts == ["1", "1"]
    assert team.reserving() == [
        each["metadata"]["name"] for each in stored(site, WORKLOAD, ns.name)
    ]


def test_an_assumed_workload_is_admitted_ahead_of_a_more_urgent_one(site):
    _, team = case(site, "assumed")

    eventually(team.reserving)

    assert team.reserving() == ["assumed"]


def test_a_preemptor_is_admitted_once_its_victim_has_left(site):
    ns, team = case(site, "preempting")
    assert "preemptor" not in team.reserving()

    ns.kube.delete(POD, ns.get(POD, "train-main-0"), grace_seconds=0)

    team.wait_for("preemptor", Admitted="Admitted")
    ns.wait_for_job(reason="WaitingForQuota", terminating=0, retryCount=0)
    assert team.reserving() == ["preemptor"]


def test_a_batch_job_runs_on_and_gets_its_own_spec_back_when_evicted(site):
    ns, team = case(site, "batch")
    assert ns.get(BATCH_JOB, "train")["spec"] == stored(site, BATCH_JOB)[0]["spec"]
    assert keeps_its_pods(site, ns)

    ns.kube.patch(WORKLOAD, stored(site, WORKLOAD, ns.name)[0], {"spec": {"active": False}})

    def restored():
        spec = ns.get(BATCH_JOB, "train")["spec"]
        found = spec["suspend"], spec["parallelism"], spec["template"]["spec"].get("nodeSelector")
        assert found == (True, 3, None)
        return not team.reserving()

    eventually(restored)


def test_a_ray_cluster_grows_around_its_pods(site):
    ns, _ = case(site, "ray-cluster")

    ray.edit(ns, RAY_CLUSTER, "ray", workerGroupSpecs=[ray.group(replicas=2)])

    ray.wait_for_cluster(ns, readyWorkerReplicas=2)
    assert keeps_its_pods(site, ns)


def test_a_ray_job_is_followed_to_its_end_and_not_submitted_again(site):
    ns, _ = case(site, "ray-job")
    before = stored(site, RAY_JOB)[0]["status"]

    (site.folder / "done").touch()

    status = ray.wait_for_job(ns, "Complete", jobStatus="SUCCEEDED", jobId=before["jobId"])
    assert site.ray.head_of(status).submissions == 0
    assert keeps_its_pods(site, ns)


def test_a_schedule_adds_to_its_history(site):
    ns, _ = case(site, "schedule")
    *ended, under_way = stored(site, CRON_JOB)[0]["status"]["batchyard"]["runs"]

    ns.set_pod_status(ns.get(POD, f"{under_way['name']}-main-0"), exited(0))

    ray.wait_for_runs(ns, CRON_JOB, "cron", "Succeeded", 2)
    [following] = ray.wait_for_runs(ns, CRON_JOB, "cron", "Running")
    runs = ns.get(CRON_JOB, "cron")["status"]["batchyard"]["runs"]
    assert [(run["name"], run["outcome"]) for run in runs] == [
        (ended[0]["name"], "Succeeded"),
        (ended[1]["name"], "Failed"),
        (under_way["name"], "Succeeded"),
        (following["name"], "Running"),
    ]


@pytest.mark.parametrize("topic", behaviour.TOPICS)
def test_nothing_is_withdrawn(site, topic):
    offered = behaviour.TOPICS[topic](site)

    assert records.withdrawn(records.read(site.release, topic), offered) == []
