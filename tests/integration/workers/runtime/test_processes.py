"""The public commands as processes: outages, takeovers, Flower and metrics."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
import urllib3

from batchyard.local.component import free_port
from shared.api.resources import POD
from shared.api.times import parse_time
from shared.api.volcano.job import JOB
from shared.store.keys import Key
from shared.store.scripts import PREFIX
from tests.support.jobs import job, on, task
from tests.support.kubelet import exited
from tests.support.waiting import eventually


def start(deployment, *roles):
    return [deployment.start(role) for role in roles]


def assert_no_traceback(deployment):
    for process in deployment.processes:
        assert process.popen.poll() is None, process.log
        assert "Traceback" not in process.log, process.log


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_a_standby_watcher_takes_over(ns, deployment, number):
    first, _ = start(deployment, "watch", "worker")
    ns.create(JOB, job(name="before"))
    ns.wait_for_job("before", pending=1)
    standby = deployment.start("watch").wait_for("watching")

    first.signal(number)
    ns.create(JOB, job(name="after"))

    ns.wait_for_job("after", pending=1)
    assert standby.records("listed") == []


def test_a_killed_workers_job_is_finished_by_another(ns, deployment):
    _, first = start(deployment, "watch", "worker")
    ns.create(JOB, job(task(replicas=300)))
    eventually(ns.pods, every=0)

    first.kill()
    deployment.start("worker")

    ns.wait_for_job(pending=300, terminating=0)


def test_a_turn_whose_process_is_killed_is_logged_with_its_key(ns, deployment):
    deployment.start("watch")
    slowly = {"BATCHYARD_API_REQUESTS_PER_SECOND": "1"}
    worker = deployment.start("worker", "--concurrency=1", "--queues=batchyard.jobs", **slowly)
    created = ns.create(JOB, job(task(replicas=100)))
    eventually(ns.pods)

    pid = worker.popen.pid
    os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGKILL)

    [record] = eventually(lambda: worker.records("a turn's process was killed"))
    assert record["key"] == str(Key.of("jobs", created))


def test_work_goes_on_after_redis_comes_back_empty(ns, deployment, plane):
    watch, worker, beat = start(deployment, "watch", "worker", "beat")
    ns.create(JOB, job(task(replicas=2), policies=[on("PodEvicted", "RestartPod")]))
    ns.wait_for_job(pending=2)
    pods = ns.pods()

    plane.stop("redis")
    try:
        watch.wait_for("cannot reach Redis at 127.0.0.1")
        worker.wait_for("Cannot connect to redis://:**@127.0.0.1")
        beat.wait_for("cannot reach Redis at 127.0.0.1")
        ns.set_pod_status(pods["train-main-0"], exited(0))
        ns.kube.delete(POD, pods["train-main-1"])
    finally:
        plane.start("redis")

    ns.wait_for_job(succeeded=1, pending=1, retryCount=1)
    assert_no_traceback(deployment)
    password = re.search(r"//:(\w+)@", plane.redis_url)[1]
    assert not any(password in process.log for process in deployment.processes)


def test_work_goes_on_after_redis_is_flushed(ns, deployment, redis_client):
    start(deployment, "watch", "worker")
    ns.create(JOB, job(ttlSecondsAfterFinished=3))
    ns.set_pod_status(ns.wait_for_pod("train-main-0"), exited(0))
    ns.wait_for_job(phase="Completed")

    redis_client.flushall()

    eventually(lambda: ns.get(JOB, "train") is None)  # Its timer was lost with the rest.


def test_an_api_server_outage_is_one_line_and_work_goes_on(ns, deployment, plane):
    watch, _ = start(deployment, "watch", "worker")
    watch.wait_for("listed")

    plane.stop("kube-apiserver")
    try:
        watch.wait_for("Connection refused; retrying")
    finally:
        plane.start("kube-apiserver")
    ns.create(JOB, job())

    ns.wait_for_job(pending=1)
    assert watch.log.count("Connection refused") == 1
    assert_no_traceback(deployment)


@pytest.mark.parametrize("role", ["watch", "worker"])
@pytest.mark.parametrize("setting", [{"KUBECONFIG": "/nowhere"}, {"BATCHYARD_REDIS_URL": "host"}])
def test_a_bad_setting_ends_the_process_with_one_line(deployment, role, setting):
    process = deployment.start(role, **setting)

    assert process.popen.wait() == 1
    assert len(process.log.splitlines()) == 1
    assert re.match("error: .*(kubeconfig /nowhere|BATCHYARD_REDIS_URL)", process.log)


def test_beat_wakes_a_key_whose_tick_is_due(deployment, redis_client):
    start(deployment, "watch", "worker", "beat", "beat")[0].wait_for("listed")
    key = str(Key("jobs", "default", "none", "uid"))

    redis_client.zadd(PREFIX + "alarms:tick", {key: 0})

    turns = eventually(lambda: [turn for turn in deployment.records("turn") if turn["key"] == key])
    assert len(turns[0]["mail"]) == 1
    assert_no_traceback(deployment)


def test_a_failing_key_shows_in_the_metrics(ns, deployment):
    port = free_port()
    deployment.start("watch", BATCHYARD_METRICS_PORT=str(port)).wait_for("watching")
    deployment.start("worker")
    broken = ns.create(JOB, job())
    ns.wait_for_job(pending=1)

    def failing():
        page = urllib3.request("GET", f"http://127.0.0.1:{port}/metrics").data.decode()
        return re.search(r'batchyard_failing_keys\{controller="jobs"\} (\d+)', page)[1]

    ns.kube.patch(
        JOB, broken, {"status": {"batchyard": {"tasks": {"main": {"seen": "?"}}}}}, "status"
    )
    eventually(lambda: failing() == "1")
    ns.kube.delete(JOB, broken)
    eventually(lambda: failing() == "0")


def test_flower_needs_a_password_and_shows_each_turns_job(ns, deployment):
    flowers = [deployment.start("flower").wait_for("Visit me") for _ in range(2)]
    start(deployment, "watch", "worker", "worker")
    first, url = (re.search(r"Visit me at (http://[\d.:]+)", flower.log)[1] for flower in flowers)
    password = Path(re.search(r"password in (\S+)", flowers[1].log)[1]).read_text().strip()

    def fetch(path):
        headers = urllib3.make_headers(basic_auth=f"admin:{password}")
        return json.loads(urllib3.request("GET", url + path, headers=headers).data)

    eventually(lambda: len(fetch("/api/workers?status=1")) == 2)
    ns.create(JOB, job())

    def shown():
        return {(turn["args"], turn["result"]) for turn in fetch("/api/tasks").values()}

    summary = "Pending: 0 of 1 pods have started, and minAvailable is 1; created 1 pod"
    eventually(lambda: (f"jobs {ns.name}/train", summary) in shown())
    assert url != first
    assert url.startswith("http://127.0.0.1:")
    assert urllib3.request("GET", url + "/tasks").status == 401
    assert password not in flowers[1].log


def test_the_rate_limit_holds_for_two_workers_together(ns, deployment):
    for role in ("watch", "worker", "worker"):
        deployment.start(role, BATCHYARD_API_REQUESTS_PER_SECOND="20")
    for name in ("a", "b"):
        ns.create(JOB, job(task(replicas=50), name=name))

    born = [
        parse_time(pod["metadata"]["creationTimestamp"]) for pod in ns.wait_for_pods(100).values()
    ]

    # 20 may go at once and the rest take 4 s, of which timestamps may round one away.
    assert max(born) - min(born) >= 3
