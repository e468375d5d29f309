"""The columns of `batchyard get`, from a job and its Workloads."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from batchyard.cli.queues.estimates import Estimate, start_estimates
from batchyard.client.connection import Connection
from batchyard.client.job_kinds import Summary
from batchyard.client.jobs import has_ended_with_quota, workload_uids
from batchyard.client.kinds import Job
from batchyard.client.text import Part, format_age
from shared.admission.pods import read_template, trim_template
from shared.admission.requests import pod_requests
from shared.api.kueue.common import GROUP, JOB_UID_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.kueue.workload_status import FINISHED, QUOTA_RESERVED, REQUEUED
from shared.api.objects import has_condition
from shared.api.quantities import format_amount
from shared.api.resources import Json
from shared.api.times import parse_time
from shared.errors import Problem
from shared.kube.errors import ApiError

_FIRST = ("NAME", "PHASE", "PODS", "RETRIES", "AGE", "QUEUE", "PRIORITY", "GPUS", "WAITED")
_WIDE = ("CPU", "MEMORY", "CLUSTERQUEUE", "FLAVORS")
_MOST_IN_A_SELECTOR = 50


def headings(*, everywhere: bool, wide: bool) -> list[str]:
    return [*["NAMESPACE"] * everywhere, *_FIRST, "STARTS", *_WIDE * wide, "REASON", "MESSAGE"]


def cells(
    job: Job, summary: Summary, workloads: Sequence[Json], now: float, start: Estimate | None = None
) -> dict[str, Part]:
    """By heading. `workloads` are the job's own, oldest first."""
    requests = _requests(job, workloads)
    gpus = sum(amount for name, amount in requests.items() if name.endswith("/gpu"))
    admissions = [w["status"]["admission"] for w in workloads if "admission" in w.get("status", {})]
    assignments = [each for a in admissions for each in a["podSetAssignments"]]
    flavors = {name for each in assignments for name in each.get("flavors", {}).values()}
    waited = _seconds_waited(workloads[0], now) if workloads else None
    why_unknown = f"start {start.sentence(now)}" if start and start.unknown_because else ""
    held = "it still holds quota" if has_ended_with_quota(job, workloads) else ""
    found: dict[str, Part] = {
        "NAMESPACE": job.namespace,
        "NAME": job.title,
        "PHASE": summary.styled_phase,
        "PODS": summary.pods,
        "RETRIES": str(summary.retries),
        "AGE": format_age(now - parse_time(job.obj["metadata"]["creationTimestamp"])),
        "QUEUE": job.kind.queue(job.obj),
        "PRIORITY": _priority(job, workloads),
        "GPUS": str(gpus or ""),
        "WAITED": "" if waited is None else format_age(waited),
        "STARTS": start.short(now) if start else "",
        "CPU": format_amount("cpu", requests["cpu"]) if requests["cpu"] else "",
        "MEMORY": format_amount("memory", requests["memory"]) if requests["memory"] else "",
        "CLUSTERQUEUE": admissions[0]["clusterQueue"] if admissions else "",
        "FLAVORS": ",".join(sorted(flavors)),
        "REASON": summary.reason,
        "MESSAGE": "; ".join(filter(None, (held, summary.message, why_unknown))),
    }
    return {heading: cell or "-" for heading, cell in found.items()}


def workloads_by_job(
    connection: Connection, namespace: str | None, jobs: Sequence[Job]
) -> dict[str, list[Json]]:
    """By the job's uid, in one list. It is empty for a person who may not list Workloads."""
    found: dict[str, list[Json]] = defaultdict(list)
    with suppress(ApiError):
        uids = {job.uid: workload_uids(connection, job) for job in jobs if job.kind.queue(job.obj)}
        wanted = set[str]().union(*uids.values())
        few = len(wanted) <= _MOST_IN_A_SELECTOR
        labels = f"{JOB_UID_LABEL} in ({','.join(wanted)})" if few else JOB_UID_LABEL
        by_label = defaultdict(list)
        for each in connection.kube.list(WORKLOAD, namespace, labels=labels) if wanted else ():
            by_label[each["metadata"]["labels"][JOB_UID_LABEL]].append(each)
        for job_uid, own in uids.items():
            workloads = (each for uid in sorted(own) for each in by_label[uid])
            found[job_uid] = sorted(workloads, key=lambda w: w["metadata"]["creationTimestamp"])
    return found


def starts_by_job(
    connection: Connection, workloads: Mapping[str, Sequence[Json]], now: float
) -> dict[str, Estimate]:
    """For the jobs that have no quota at all. Unless there is one, this reads nothing."""
    first = {
        job_uid: own[0]["metadata"]["uid"]
        for job_uid, own in workloads.items()
        if own and _waits_for_quota(own[0])
        if not any("admission" in each.get("status", {}) for each in own)
    }
    estimates = start_estimates(connection.kube, set(first.values()), now)
    return {job_uid: estimates[uid] for job_uid, uid in first.items() if uid in estimates}


def _waits_for_quota(workload: Json) -> bool:
    return workload["spec"].get("active", True) and not has_condition(workload, FINISHED)


def _requests(job: Job, workloads: Sequence[Json]) -> Counter[str]:
    """Where the kind does not say what its pods are, its first Workload does."""
    of_workload = [s for each in workloads[:1] for s in each["spec"].get("podSets", ())]
    pod_sets = job.kind.pod_sets(job.obj) or [(s["template"], s["count"]) for s in of_workload]
    requests = Counter[str]()
    for template, count in pod_sets:
        with suppress(Problem):  # The job's own status says what is wrong with its template.
            per_pod = pod_requests(read_template(trim_template(template)), (), {})
            requests.update({name: amount * count for name, amount in per_pod.items()})
    return requests


def _priority(job: Job, workloads: Sequence[Json]) -> str:
    classes = (
        job.obj["metadata"].get("labels", {}).get(f"{GROUP}/priority-class"),
        *(each["spec"].get("priorityClassRef", {}).get("name") for each in workloads),
        job.obj.get("spec", {}).get("priorityClassName"),
    )
    return str(next(filter(None, classes), ""))


def _seconds_waited(workload: Json, now: float) -> float | None:
    """Its latest wait for quota. One that is deactivated is not waiting."""
    since = {
        each["type"]: parse_time(each["lastTransitionTime"])
        for each in workload.get("status", {}).get("conditions", ())
        if each["status"] == "True"
    }
    queued = since.get(REQUEUED) or parse_time(workload["metadata"]["creationTimestamp"])
    if end := since.get(QUOTA_RESERVED) or since.get(FINISHED):
        return end - queued
    return now - queued if workload["spec"].get("active", True) else None
