"""Runs a mixed load through every fault, lets it settle, and judges what happened."""

import argparse
import json
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from batchyard.install.apply import install
from batchyard.local.control_plane import ControlPlane
from shared.api.batch import BATCH_JOB
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.workload import WORKLOAD
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD, SECRET
from shared.api.times import parse_time
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from tests.chaos.checker import AUDIT_POLICY, disorder, judge_audit_log
from tests.chaos.faults import NO_WATCH_CACHE, PATIENCE_SECONDS, Faults
from tests.chaos.gateway import Gateway
from tests.chaos.load import TICK_SECONDS, Load
from tests.support.deployment import Deployment
from tests.support.fates import missed_triggers
from tests.support.ray_stand_in import RayStandIn
from tests.support.redis_scan import mentions
from tests.support.redis_servers import RedisServers
from tests.support.waiting import eventually

_FAULTS = (
    Faults.compact_the_watch_history,
    Faults.restart_the_api_server,
    Faults.terminate_a_worker_and_a_watcher,
    Faults.restore_an_old_snapshot,
    Faults.answer_429_and_500,
    Faults.pause_a_worker_a_watcher_and_beat,
    Faults.kill_a_worker_a_watcher_and_beat,
    Faults.run_redis_out_of_memory,
    Faults.empty_redis,
)
_SCHEDULES = ((CRON_JOB, "cron"), (RAY_JOB, "often"))
_JOBS = (CRON_JOB, RAY_JOB, JOB, BATCH_JOB)


class Size(NamedTuple):
    jobs_per_fault: int
    live_jobs: int
    outage_seconds: int


_FULL, _SHORT = Size(56, 1000, 4), Size(5, 20, 2)


def main():
    parser = argparse.ArgumentParser("python -m tests.chaos", description=__doc__)
    parser.add_argument("--short", action="store_true", help="45 jobs, where the full run has 504")
    size = _SHORT if parser.parse_args().short else _FULL
    folder = Path(tempfile.mkdtemp(prefix="batchyard-chaos-"))
    _say(f"logs are in {folder}, until the run has passed")
    violations = _run(folder, size)
    for violation in violations:
        print("VIOLATION:", violation)
    if not violations:
        shutil.rmtree(folder)
        _say("no violation")
    return bool(violations)


def _run(folder, size):
    audit_log, policy = folder / "audit.log", folder / "audit-policy.json"
    policy.write_text(json.dumps(AUDIT_POLICY))
    flags = [f"--audit-policy-file={policy}", f"--audit-log-path={audit_log}"]
    flags += ["--audit-log-maxsize=10000", NO_WATCH_CACHE]
    with ExitStack() as stack:
        plane = stack.enter_context(ControlPlane(folder / "plane", api_server_flags=flags))
        install(plane.kube)
        plane.start("kube-controller-manager")
        gateway = stack.enter_context(Gateway(plane, folder))
        servers = stack.enter_context(RedisServers(folder))
        port = servers.start()
        url = servers.url(f"127.0.0.1:{port}")
        deployment = Deployment(gateway.kubeconfig, url, folder, BATCHYARD_LOG_LEVEL="debug")
        stack.enter_context(deployment)
        faults = Faults(plane, gateway, servers, port, deployment, size.outage_seconds)
        ray = stack.enter_context(RayStandIn(plane, plane.kube))

        with Load(plane.kube) as load:
            faults.wait_for_a_turn()
            for fault in _FAULTS:
                _say(fault.__name__.replace("_", " "))
                load.submit(size.jobs_per_fault)
                if fault is Faults.empty_redis:
                    load.close_a_queue()
                fault(faults)
                eventually(load.all_sent, PATIENCE_SECONDS)
                faults.wait_for_a_turn()
            calm_since = time.time()
            _settle("the load finishes", load.unfinished)
            _settle("the latest ticks run", lambda: _missing_ticks(plane.kube, calm_since))
            _settle("deleted RayJobs stop", lambda: _abandoned_drivers(ray))
        violations = list(missed_triggers(plane.kube.list(JOB)))
        ray.stop_playing_the_kubelet()
        _delete_all(plane.kube, *_JOBS, RAY_CLUSTER, LOCAL_QUEUE, CLUSTER_QUEUE)
        _say(f"empty redis under {size.live_jobs} live jobs")
        faults.empty_redis_under_live_jobs(size.live_jobs)
        _say("they are deleted")
        _delete_all(plane.kube, JOB)
        _settle("everything is deleted", lambda: _leftovers(plane.kube, servers.client(port)))
        violations += [f"{each.log_path.name} has exited" for each in faults.dead_processes()]

    judge, writes = judge_audit_log(audit_log, deployment)
    _say(f"judged {writes} requests and {len(deployment.records('turn'))} turns")
    submitted = Counter(name for head in ray.heads.values() for name in head.drivers)
    violations += [f"{name} ran twice" for name, times in submitted.items() if times > 1]
    for what, seconds, aim in faults.recoveries:
        print(f"{seconds:6.1f} s (aim: {aim:2} s)  {what}")
    judge.require(judge.ticks, "the audit log shows no scheduled job")
    return [*violations, *judge.violations, *disorder(deployment, faults.redis_losses)]


def _settle(what, unfinished):
    def settled():
        left = next(iter(unfinished()), None)
        assert not left, f"it never settled: {left}"
        return True

    _say(what)
    eventually(settled, PATIENCE_SECONDS, every=1)


def _missing_ticks(kube, now):
    for resource, name in _SCHEDULES:
        status = kube.get(resource, "default", name).get("status", {})
        runs = [
            r for r in status.get("batchyard", {}).get("runs", ()) if r["outcome"] == "Succeeded"
        ]
        if not any(parse_time(run["scheduledTime"]) >= now - TICK_SECONDS for run in runs):
            yield f"the latest tick of {name} has not run: {status}"


def _abandoned_drivers(ray):
    for head in list(ray.heads.values()):
        for name, driver in list(head.drivers.items()):
            if name.startswith("dropped") and driver.process.poll() is None:
                yield f"{name} still runs in Ray"


def _delete_all(kube, *resources):
    """One by one, since one request for a thousand would time out."""
    for resource in resources:
        for obj in kube.list(resource, "default"):
            # Unless it is told otherwise, Kubernetes orphans the pods of a batch Job.
            kube.delete(resource, obj, propagation="Background")


def _leftovers(kube, redis):
    for resource in (POD, *_JOBS, RAY_CLUSTER, WORKLOAD, CLUSTER_QUEUE, SECRET):
        for obj in next(kube.pages(resource))[0]:
            yield f"{resource.kind} {obj['metadata']['name']} is left"
    for name in mentions(redis, "default/"):
        yield f"Redis still holds something in {name}"


def _say(text):
    print(time.strftime("%H:%M:%S"), text, flush=True)


if __name__ == "__main__":
    sys.exit(main())
