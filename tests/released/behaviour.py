"""What a running installation offers: exit codes, the keys of `-o json`, and metrics."""

import json
import signal
from collections import defaultdict
from contextlib import contextmanager

from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import POD
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from tests.released.installation import scrape
from tests.released.scenario import pending_pod
from tests.support.cli import Cli
from tests.support.jobs import cpus, cron_job, job, on, task
from tests.support.kubelet import exited
from tests.support.namespace import Namespace
from tests.support.team import Team
from tests.support.waiting import eventually

_ENUMERATED_LABELS = ("controller", "status")
"""Their values are all served from the start, whatever the installation has done."""


@contextmanager
def _user(site):
    ns = Namespace(site.kube)
    (site.folder / ns.name).mkdir()
    with Cli(site.folder / ns.name, KUBECONFIG=site.plane.kubeconfig) as cli:
        yield ns, cli, lambda *words, **stdin: cli.start(*words, "-n", ns.name, **stdin)
    ns.clear(CRON_JOB, JOB, POD)


def exit_codes(site):
    policies = [on(3, "AbortJob"), on(4, "TerminateJob")]
    endings = {"completed": 0, "failed": 1, "aborted": 3, "terminated": 4}
    with _user(site) as (ns, cli, start):
        waits = {
            name: start("submit", "-", "--wait", stdin=[_job(ns, name=name, policies=policies)])
            for name in (*endings, "deleted", "interrupted")
        }
        runs = {f"submit --wait, {name}": run for name, run in waits.items()}
        runs["get, no such job"] = start("get", "absent")
        runs["get, no such flag"] = start("get", "--absent")
        runs["submit, no such file"] = start("submit", "absent.yaml")
        runs["doctor, without Redis"] = cli.start("doctor")
        runs["doctor, an account without rights"] = cli.start("doctor", "--service-account=a:b")
        for run in waits.values():
            run.wait_for("Pending")
        for name, code in endings.items():
            ns.set_pod_status(ns.wait_for_pod(f"{name}-main-0"), exited(code))
        ns.kube.delete(JOB, ns.get(JOB, "deleted"))
        waits["interrupted"].popen.send_signal(signal.SIGINT)
        return {case: [run.finish().code] for case, run in runs.items()}


def json_keys(site):
    with _user(site) as (ns, cli, start):
        team = Team(ns)
        team.open(cpu=1, cohortName=ns.name)
        ns.create(CRON_JOB, cron_job("@every 8760h"))
        ns.create(JOB, _job(ns, task(pod=cpus(2)), queue="main"))
        ns.wait_for_job(reason="WaitingForQuota")
        team.wait_for_queue("Ready", pendingWorkloads=1)
        commands = ("get", "get train", "queues", "explain train", "schedules", "schedules cron")
        runs = {command: start(*command.split(), "-o", "json") for command in commands}
        runs["submit"] = start("submit", "-", "-o", "json", stdin=[_job(ns, name="new")])
        runs["doctor"] = cli.start("doctor", "-o", "json")
        printed = {command: json.loads(run.finish().out) for command, run in runs.items()}
    return {command: _types_by_path(value) for command, value in printed.items()}


def _job(ns, *tasks, **spec):
    return job(*tasks, namespace=ns.name, **spec)


def _types_by_path(document):
    types = defaultdict(set)

    def visit(value, path):
        is_number = type(value) in (int, float)
        types[path or "."].add("number" if is_number else type(value).__name__)
        if isinstance(value, list):
            for item in value:
                visit(item, f"{path}[]")
        elif isinstance(value, dict):
            is_stored_object = "apiVersion" in value and "spec" in value  # The CRDs cover those.
            for key in ("apiVersion", "kind", "spec") if is_stored_object else value:
                visit({} if is_stored_object and key == "spec" else value[key], f"{path}.{key}")

    visit(document, "")
    return {path: sorted(names) for path, names in types.items()}


def metrics(site):
    """A metric shows its labels only once it has a series, so this causes the rarer ones."""
    with _user(site) as (ns, _, _):
        team = Team(ns)
        team.open(cpu=1)
        workload = team.submit("evicted")
        ns.create(CRON_JOB, cron_job("@every 1s", concurrencyPolicy="Forbid"))
        team.wait_for("evicted", Admitted="Admitted")
        ns.kube.patch(WORKLOAD, workload, {"spec": {"active": False}})
        ns.set_pod_status(pending_pod(ns), exited(1))

        def families():
            found = scrape(site)
            empty = {each.name for each in found if not each.samples}
            assert not empty & _NEED_ACTIVITY, empty
            return found

        return {each.name: _metric(each) for each in eventually(families, every=0.2)}


_NEED_ACTIVITY = {
    "batchyard_api_requests",
    "batchyard_overdue_schedules",
    "batchyard_schedule_lateness_seconds",
    "batchyard_turn_duration_seconds",
    "batchyard_turns",
    "kueue_evicted_workloads",
}


def _metric(family):
    facts = {label for sample in family.samples for label in sample.labels}
    if family.type == "gauge":
        facts |= {
            f"{label}={value}"
            for sample in family.samples
            for label, value in sample.labels.items()
            if label in _ENUMERATED_LABELS
        }
    return [family.type, *sorted(facts)]


TOPICS = {"exit-codes": exit_codes, "json-keys": json_keys, "metrics": metrics}
