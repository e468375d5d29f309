"""What the API server alone can tell of the processes, for one who cannot reach Redis."""

from contextlib import suppress

from batchyard.client.connection import Connection
from batchyard.client.jobs import list_jobs
from batchyard.client.kinds import KINDS, SCHEDULE_KINDS, Job
from batchyard.install.doctor.findings import Finding, Report, Status, some_of
from shared.api.catalog import definitions_in
from shared.api.objects import has_condition, is_being_deleted
from shared.api.resources import CONFIG_MAP, POD, Json
from shared.api.scope import Scope
from shared.api.times import parse_time
from shared.errors import Problem
from shared.kube.client import Kube

_NEEDS_REDIS = "set BATCHYARD_REDIS_URL to the processes' Redis, or run this where they run"
_OURS = "app.kubernetes.io/name=batchyard"
_COMPONENT = "app.kubernetes.io/component"
_ROLES = {"watch": "watch", "workers": "worker", "beat": "beat"}
_CONFIG_FOLDER = "/etc/batchyard/config"
_LATE_SECONDS = 120

Pods = dict[str, list[Json]]
"""By role."""


def find_pods(kube: Kube) -> Pods:
    """Those of the Helm chart. Others may run anywhere, so finding none means nothing."""
    pods: Pods = {}
    for pod in kube.list(POD, labels=_OURS):
        role = _component(pod).partition("-")[0]
        has_ended = pod["status"].get("phase") in ("Succeeded", "Failed")
        if role in _ROLES.values() and not has_ended and not is_being_deleted(pod):
            pods.setdefault(role, []).append(pod)
    return pods


def account_of(pods: Pods, role: str) -> str | None:
    for pod in pods.get(role, ()):
        return f"{pod['metadata']['namespace']}:{pod['spec']['serviceAccountName']}"
    return None


def variables_of(pods: Pods) -> dict[str, str]:
    """The watch process's, as far as its pod spells them out."""
    containers = (each for pod in pods.get("watch", [])[:1] for each in pod["spec"]["containers"])
    variables = (variable for each in containers for variable in each.get("env", ()))
    return {each["name"]: each["value"] for each in variables if "value" in each}


def files_of(kube: Kube, pods: Pods) -> dict[str, str]:
    """By variable, the text of each file that the chart gives the watch process."""
    for pod in pods.get("watch", [])[:1]:
        for volume in pod["spec"].get("volumes", ()):
            if volume["name"] == "config" and (name := volume.get("configMap", {}).get("name")):
                found = kube.get(CONFIG_MAP, pod["metadata"]["namespace"], name) or {}
                texts = {f"{_CONFIG_FOLDER}/{n}": t for n, t in found.get("data", {}).items()}
                return {v: texts[path] for v, path in variables_of(pods).items() if path in texts}
    return {}


def infer_redis(pods: Pods) -> Finding:
    if any(has_condition(pod, "Ready") for pod in pods.get("watch", ())):
        return Finding(Status.OK, "watch is ready, so its Redis answers and evicts nothing")
    return Finding(Status.UNKNOWN, "BATCHYARD_REDIS_URL is not set", _NEEDS_REDIS)


def infer_processes(connection: Connection, scope: Scope, pods: Pods, now: float) -> Report:
    report = {check: _of_pods(pods, role) for check, role in _ROLES.items()}
    jobs: list[Job] = []
    schedules: list[Job] = []
    with suppress(Problem):  # The check of the CRDs or of the permissions reports that.
        for namespace in sorted(scope.namespaces) or [""]:
            jobs += list_jobs(connection, namespace or None, KINDS)
            schedules += list_jobs(connection, namespace or None, SCHEDULE_KINDS)
    served = {each.resource for each in definitions_in(scope)}
    unseen = [job for job in jobs if _is_unseen(job, now)]
    overdue = [job for job in schedules if _is_overdue(job, now)]
    for check, late, message, suspects in (
        ("workers", unseen, "nothing has handled", "watch and the workers"),
        ("beat", overdue, "a run is overdue in", "beat, watch and the workers"),
    ):
        if names := [f"{job.namespace}/{job.title}" for job in late if job.kind.resource in served]:
            fix = f"see that {suspects} run, and read their logs"
            failure = Finding(Status.FAILED, f"{message} {some_of(names)}", fix, names)
            report[check] = [failure, *(f for f in report[check] if f.status is Status.FAILED)]
    return report


def _of_pods(pods: Pods, role: str) -> list[Finding]:
    if not pods:
        return [Finding(Status.UNKNOWN, "this needs Redis")]
    if not (own := pods.get(role)):
        fix = f"`kubectl get deployments -A -l {_OURS}` should show at least one replica"
        return [Finding(Status.FAILED, "it has no pod", fix)]
    ready = [pod for pod in own if has_condition(pod, "Ready")]
    summary = f"{len(ready)} of {len(own)} pods are ready"
    if len(ready) == len(own):
        return [Finding(Status.OK, summary)]
    # Each pool of workers may serve queues that no other does.
    all_served = set(map(_component, ready)) == set(map(_component, own))
    unready = [pod["metadata"] for pod in own if pod not in ready]
    fix = "see `kubectl -n {namespace} describe pod {name}`, and its log".format_map(unready[0])
    names = [each["name"] for each in unready]
    return [Finding(Status.WARNING if all_served else Status.FAILED, summary, fix, names)]


def _is_unseen(job: Job, now: float) -> bool:
    age = now - parse_time(job.obj["metadata"]["creationTimestamp"])
    return not job.summary().phase and age > _LATE_SECONDS


def _is_overdue(job: Job, now: float) -> bool:
    """While a run is under way, the tick may only be waiting for it to end."""
    status = job.schedule_status
    due = status.next_schedule_time
    is_late = due is not None and now - parse_time(due) > _LATE_SECONDS
    return is_late and not job.schedule.suspend and all(r.has_ended for r in status.batchyard.runs)


def _component(pod: Json) -> str:
    return str(pod["metadata"]["labels"].get(_COMPONENT, ""))
