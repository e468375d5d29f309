"""Liveness and readiness, and the kinds of Redis that batchyard works with or refuses."""

import signal

import pytest
import urllib3

from batchyard.local.component import free_port
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from shared.store.keys import Key, WakeUp, backlog_of, queue_of
from shared.store.leases import KeyLease
from shared.store.scripts import PREFIX, Scripts
from tests.support.deployment import Deployment
from tests.support.jobs import job, on, task
from tests.support.kubelet import exited
from tests.support.redis_servers import RedisServers
from tests.support.waiting import eventually
from workers.controllers.volcano_job.controller import JOBS

ROLES = ("watch", "worker", "beat")


def start_probed(deployment, role, host="127.0.0.1", **settings):
    port = free_port()
    process = deployment.start(role, BATCHYARD_HEALTH_PORT=str(port), **settings)

    def ask(path):
        try:
            reply = urllib3.request("GET", f"http://{host}:{port}{path}", retries=False)
        except urllib3.exceptions.HTTPError:
            return "no answer"
        return f"{reply.status} {reply.data.decode()}"

    def wait_for(path, start, text=""):
        def answered():
            answer = ask(path)
            assert answer.startswith(start) and text in answer, (answer, process.log)  # noqa: PT018
            return True

        eventually(answered)

    process.ask, process.wait_for_answer = ask, wait_for
    return process


def test_an_outage_makes_every_process_unready_and_leaves_it_live(deployment, plane):
    processes = [start_probed(deployment, role) for role in ROLES]
    for process in processes:
        process.wait_for_answer("/readyz", "200")

    plane.stop("redis")
    try:
        for process in processes:
            process.wait_for_answer("/readyz", "503", "Redis")
            assert process.ask("/livez") == "200 ok\n"
    finally:
        plane.start("redis")

    for process in processes:
        process.wait_for_answer("/readyz", "200")
        assert "Traceback" not in process.log


def test_a_worker_that_is_connected_but_takes_nothing_is_not_live(deployment):
    worker = start_probed(deployment, "worker", BATCHYARD_HEALTH_STALL_SECONDS="5")
    worker.wait_for_answer("/readyz", "200")

    worker.signal_children(signal.SIGSTOP)
    worker.wait_for_answer("/livez", "503", "consumer: no progress")

    worker.signal(signal.SIGCONT)
    worker.wait_for_answer("/livez", "200")


def test_a_terminated_worker_gives_back_its_wake_ups_before_its_turns_end(
    deployment, ns, redis_client
):
    queue, watcher = backlog_of("jobs"), deployment.start("watch")
    for name in ("first", "second"):
        ns.create(JOB, job(name=name))
    eventually(lambda: redis_client.llen(queue) >= 2)
    watcher.kill()  # So that no sweep repeats a wake-up.
    held_back = redis_client.lpop(queue)
    worker = deployment.start("worker")
    eventually(lambda: not redis_client.llen(queue))
    worker.signal_children(signal.SIGSTOP)
    redis_client.lpush(queue, held_back)
    eventually(lambda: not redis_client.llen(queue))

    worker.popen.terminate()

    eventually(lambda: redis_client.llen(queue))
    worker.signal(signal.SIGCONT)
    assert worker.popen.wait() == 0
    assert "Traceback" not in worker.log


def test_a_dead_workers_key_goes_ahead_of_the_backlog(deployment, ns, redis_client):
    deployment.start("watch")
    for number in range(20):
        ns.create(JOB, job(name=f"j{number}"))
    eventually(lambda: redis_client.llen(backlog_of("jobs")) >= 20)
    [last] = redis_client.zrange(f"{PREFIX}woken:jobs", -1, -1)
    scripts = Scripts(redis_client, lambda: 1)  # The lease has long run out.
    eventually(lambda: KeyLease.acquire(scripts, WakeUp(Key.parse(last), "1"), JOBS.streams))
    eventually(lambda: redis_client.llen(queue_of("jobs")))

    worker = deployment.start("worker", "--concurrency=1", BATCHYARD_LOG_LEVEL="debug")

    assert eventually(lambda: worker.records("claimed"))[0]["key"] == last


def test_a_redis_that_may_evict_is_refused(plane, tmp_path):
    with RedisServers(tmp_path) as servers:
        port = servers.start()
        with Deployment(plane.accounts, servers.url(f"127.0.0.1:{port}"), tmp_path) as deployment:
            earlier = deployment.start("watch").wait_for("listed")
            servers.kill(port)
            servers.start("maxmemory-policy allkeys-lru", port=port)

            for process in [deployment.start(role) for role in ROLES]:
                assert process.popen.wait() == 1
                assert process.log.endswith("set its maxmemory-policy to noeviction\n")
            earlier.wait_for("set its maxmemory-policy to noeviction")


def test_health_metrics_flower_and_redis_work_over_ipv6(plane, tmp_path):
    with RedisServers(tmp_path) as servers:
        url = servers.url(f"[::1]:{servers.start('bind 127.0.0.1 ::1')}")
        with Deployment(plane.accounts, url, tmp_path) as deployment:
            metrics, flower = free_port(), free_port()
            deployment.start("flower", FLOWER_ADDRESS="::1", FLOWER_PORT=str(flower))
            processes = [
                start_probed(deployment, role, "[::1]", BATCHYARD_METRICS_PORT=str(metrics))
                for role in ROLES
            ]

            for process in processes:
                process.wait_for_answer("/readyz", "200")
            for host in ("[::1]", "127.0.0.1"):
                page = urllib3.request("GET", f"http://{host}:{metrics}/metrics").data
                assert b"batchyard_redis_up 1" in page
            deployment.processes[0].wait_for("Visit me")
            assert urllib3.request("GET", f"http://[::1]:{flower}/healthcheck").status == 200


def test_a_user_without_dangerous_commands_runs_jobs_and_notices_a_restore(ns, plane, tmp_path):
    with RedisServers(tmp_path) as servers:
        user = f"user yard on >{servers.password} ~* &* +@all -@dangerous"
        port = servers.start(user)
        url = servers.url(f"127.0.0.1:{port}").replace("//:", "//yard:")
        with Deployment(plane.accounts, url, tmp_path) as deployment:
            watch, *_ = (deployment.start(role) for role in (*ROLES, "flower"))
            ns.create(JOB, job())
            pod = ns.wait_for_pod("train-main-0")
            assert {each["object"] for each in servers.client(port).acl_log()} == {"info"}
            servers.client(port).save()
            lists = [each["stream"] for each in watch.records("listed")].count("jobs/jobs")

            servers.kill(port)
            ns.set_pod_status(pod, exited(0))
            servers.start(user, port=port)

            ns.wait_for_job(phase="Completed")
            assert [each["stream"] for each in watch.records("listed")].count("jobs/jobs") > lists
            assert "hides its maxmemory-policy" in watch.log


def test_a_missing_client_certificate_is_reported(plane, tmp_path):
    with RedisServers(tmp_path, tls=True) as servers:
        port = servers.start()
        with Deployment(plane.accounts, servers.url(f"127.0.0.1:{port}"), tmp_path) as deployment:
            process = deployment.start("watch", BATCHYARD_REDIS_CA_FILE=servers.ca_file)

            process.wait_for("certificate required")
            assert servers.client(port).dbsize() == 0


@pytest.mark.parametrize("role", ["watch", "worker"])
def test_a_certificate_from_an_unknown_authority_is_refused(plane, tmp_path, role):
    with RedisServers(tmp_path, tls=True) as servers:
        port = servers.start()
        with Deployment(plane.accounts, servers.url(f"127.0.0.1:{port}"), tmp_path) as deployment:
            process = deployment.start(role)

            process.wait_for("Cannot connect to" if role == "worker" else "watching")
            process.wait_for("certificate verify failed")
            assert servers.client(port).dbsize() == 0


def test_work_goes_on_after_a_sentinel_failover_with_client_certificates(ns, plane, tmp_path):
    with RedisServers(tmp_path, tls=True) as servers:
        primary = servers.start("repl-diskless-sync-delay 0")
        replica = servers.start(f"replicaof 127.0.0.1 {primary}")
        eventually(lambda: servers.client(replica).info()["master_link_status"] == "up")
        sentinel = servers.start(
            f"sentinel monitor Yard 127.0.0.1 {primary} 1",
            f"sentinel auth-pass Yard {servers.password}",
            "sentinel down-after-milliseconds Yard 2000",
            sentinel=True,
        )
        settings = {
            "BATCHYARD_REDIS_SENTINELS": f"127.0.0.1:{free_port()}, 127.0.0.1:{sentinel}",
            "BATCHYARD_REDIS_SENTINEL_PASSWORD": servers.password,
            "BATCHYARD_REDIS_CA_FILE": servers.ca_file,
            "BATCHYARD_REDIS_CERT_FILE": servers.cert_file,
            "BATCHYARD_REDIS_KEY_FILE": servers.key_file,
        }
        with Deployment(plane.accounts, servers.url("Yard"), tmp_path, **settings) as deployment:
            processes = [start_probed(deployment, role) for role in ROLES]
            ns.create(JOB, job(task(replicas=2), policies=[on("PodEvicted", "RestartPod")]))
            ns.wait_for_job(pending=2)
            pods = ns.pods()

            servers.kill(primary)
            ns.set_pod_status(pods["train-main-0"], exited(0))
            ns.kube.delete(POD, pods["train-main-1"])

            ns.wait_for_job(succeeded=1, pending=1, retryCount=1)
            assert servers.client(replica).info()["role"] == "master"
            for process in processes:
                process.wait_for_answer("/readyz", "200")
                assert servers.password[:-2] not in process.log
