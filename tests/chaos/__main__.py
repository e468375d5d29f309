"""Runs a mixed load through every fault, lets it settle, and judges what happened."""

import argparse
import json
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from batchyard.install import install
from batchyard.local.control_plane import ControlPlane
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import POD
from shared.api.times import parse_time
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from tests.chaos.checker import AUDIT_POLICY, disorder, judge_audit_log
from tests.chaos.faults import PATIENCE_SECONDS, Faults
from tests.chaos.gateway import Gateway
from tests.chaos.load import TICK_SECONDS, Load
from tests.support.deployment import Deployment
from tests.support.fates import missed_triggers
from tests.support.redis_scan import mentions
from tests.support.redis_servers import RedisServers
from tests.support.waiting import eventually

_FAULTS = (
    Faults.kill_a_worker,
    Faults.pause_a_worker_a_watcher_and_beat,
    Faults.kill_a_watcher_and_beat,
    Faults.restore_an_old_snapshot,
    Faults.answer_429_and_500,
    Faults.terminate_a_watcher_and_a_worker,
    Faults.run_redis_out_of_memory,
    Faults.empty_redis,
    Faults.restart_the_api_server_and_lose_its_history,
)


def main():
    parser = argparse.ArgumentParser("python -m tests.chaos", description=__doc__)
    parser.add_argument("--short", action="store_true", help="72 jobs, where the full run has 504")
    jobs_per_fault, live_jobs = (8, 20) if parser.parse_args().short else (56, 1000)
    folder = Path(tempfile.mkdtemp(prefix="batchyard-chaos-"))
    _say(f"logs are in {folder}, until the run has passed")
    violations = _run(folder, jobs_per_fault, live_jobs)
    for violation in violations:
        print("VIOLATION:", violation)
    if not violations:
        shutil.rmtree(folder)
        _say("no violation")
    return bool(violations)


def _run(folder, jobs_per_fault, live_jobs):
    audit_log, policy = folder / "audit.log", folder / "audit-policy.json"
    policy.write_text(json.dumps(AUDIT_POLICY))
    flags = [f"--audit-policy-file={policy}", f"--audit-log-path={audit_log}"]
    flags.append("--audit-log-maxsize=10000")
    with ExitStack() as stack:
        plane = stack.enter_context(ControlPlane(folder / "plane", api_server_flags=flags))
        install(plane.kube)
        plane.start("kube-controller-manager")
        gateway = stack.enter_context(Gateway(plane, folder))
        servers = stack.enter_context(RedisServers(folder))
        port = servers.start()
        url = servers.url(f"127.0.0.1:{port}")
        deployment = Deployment(gateway.kubeconfig, url, folder, BATCHYARD_LOG_LEVEL="debug")
        faults = Faults(plane, gateway, servers, port, stack.enter_context(deployment))

        with Load(plane.kube) as load:
            for fault in _FAULTS:
                _say(fault.__name__.replace("_", " "))
                load.submit(jobs_per_fault)
                if fault is Faults.empty_redis:
                    load.close_a_queue()
                fault(faults)
                eventually(load.all_sent, PATIENCE_SECONDS)
                faults.wait_for_a_turn()
            _settle("the load finishes", load.unfinished)
            now = time.time()
            _settle("the latest tick runs", lambda: _tick_is_missing(plane.kube, now))
        violations = list(missed_triggers(plane.kube.list(JOB)))
        _delete_all(plane.kube, CRON_JOB)
        _say(f"empty redis under {live_jobs} live jobs")
        faults.empty_redis_under_live_jobs(live_jobs)
        _delete_all(plane.kube, JOB, LOCAL_QUEUE, CLUSTER_QUEUE)
        _settle("everything is deleted", lambda: _leftovers(plane.kube, servers.client(port)))
        violations += [f"{each.log_path.name} has exited" for each in faults.dead_processes()]

    judge, writes = judge_audit_log(audit_log, deployment)
    _say(f"judged {writes} requests and {len(deployment.records('turn'))} turns")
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


def _tick_is_missing(kube, now):
    status = kube.get(CRON_JOB, "default", "cron").get("status", {})
    runs = [run for run in status.get("batchyard", {}).get("runs", ()) if run.get("uid")]
    if not any(parse_time(run["scheduledTime"]) >= now - TICK_SECONDS for run in runs):
        yield f"the latest tick has no job: {status}"


def _delete_all(kube, *resources):
    for resource in resources:
        kube.transport.request("DELETE", resource.path("default"))


def _leftovers(kube, redis):
    for resource in (JOB, POD, WORKLOAD, CLUSTER_QUEUE):
        for obj in next(kube.pages(resource))[0]:
            yield f"{resource.kind} {obj['metadata']['name']} is left"
    for name in mentions(redis, "default/"):
        yield f"Redis still holds something in {name}"


def _say(text):
    print(time.strftime("%H:%M:%S"), text, flush=True)


if __name__ == "__main__":
    sys.exit(main())
