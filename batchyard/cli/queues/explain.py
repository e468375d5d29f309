"""`batchyard explain`: why a job waits, in plain words."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from batchyard.cli.queues.estimates import ASKING_CPU_SECONDS, Prediction
from batchyard.cli.queues.snapshot import list_if_allowed, take_snapshot
from batchyard.cli.queues.waiting import (
    Fact,
    age,
    describe_usage,
    holders_in_namespace,
    why_it_waits,
)
from batchyard.client.connection import Connection
from batchyard.client.jobs import find_job, has_ended_with_quota, workload_uids
from batchyard.client.kinds import Job
from batchyard.client.text import Styled, show_json, show_wrapped
from shared.admission.snapshot import Snapshot
from shared.admission.workloads import WorkloadInfo, entry_of, is_finished, trim_workload, usage_of
from shared.api.conditions import find_condition
from shared.api.indexes import number_in
from shared.api.kueue.annotations import PART_ANNOTATION
from shared.api.kueue.common import JOB_UID_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.kueue.workload_status import ADMITTED, EVICTED, FINISHED, QUOTA_RESERVED
from shared.api.resources import EVENT, Json
from shared.api.times import parse_time
from shared.errors import Problem, Unreachable
from shared.kube.errors import ApiError

_UNSEEN = "batchyard has not looked at it yet: if that lasts, `batchyard doctor` says why"
_WORKLOAD_SPELLINGS = ("workload", "workloads", "kwl")


def explain(connection: Connection, reference: str, *, as_json: bool = False) -> list[Fact]:
    """Prints the facts, and returns them."""
    facts = list(_facts(connection, reference))
    if as_json:
        show_json({"facts": [{"topic": heading, "text": text} for heading, text in facts]})
        return facts
    previous = None
    for heading, text in facts:
        show_wrapped(Styled(f"{heading if heading != previous else '':<10}", "bold"), text=text)
        previous = heading
    return facts


def _facts(connection: Connection, reference: str) -> Iterator[Fact]:
    workloads = list_if_allowed(connection.kube, WORKLOAD, connection.namespace)
    if workloads is None:
        raise Problem(f"you may not list Workloads in namespace {connection.namespace}")
    try:
        job = find_job(connection, reference)
    except Unreachable:
        raise
    except Problem:
        # Any kind of job can have a Workload, and a Workload need not have a job.
        if not (found := [each for each in workloads if _is_meant(each, reference)]):
            kind, _, name = reference.rpartition("/")
            if kind.lower() in _WORKLOAD_SPELLINGS:
                raise Problem(f"there is no Workload {name} in {connection.namespace}") from None
            raise
    else:
        uids = workload_uids(connection, job)
        found = [w for w in workloads if w["metadata"].get("labels", {}).get(JOB_UID_LABEL) in uids]
        found.sort(key=lambda each: number_in(_part_of(each)))
        yield from _of_job(connection, job, found)
    waits = any("admission" not in each.get("status", {}) for each in found)
    snapshot = take_snapshot(connection.kube) if waits else None
    now, uids = time.time(), {each["metadata"]["uid"] for each in found}
    prediction = snapshot and Prediction(snapshot, now, ASKING_CPU_SECONDS, uids)
    for workload in found:
        yield from _of_workload(workload, snapshot, workloads)
        if (
            "admission" not in workload.get("status", {})
            and prediction
            and (start := prediction.estimate(workload["metadata"]["uid"]))
        ):
            yield "Starts", start.sentence(now)


def _part_of(workload: Json) -> str:
    return str(workload["metadata"].get("annotations", {}).get(PART_ANNOTATION, ""))


def _of_job(connection: Connection, job: Job, workloads: Sequence[Json]) -> Iterator[Fact]:
    summary = job.summary()
    yield "Job", f"{job.title} is {summary.phase or 'new'}"
    if workloads:
        # Once quota is no longer what it waits for, only the job knows what is.
        if summary.message and all("admission" in each.get("status", {}) for each in workloads):
            yield "Job", summary.message
        if has_ended_with_quota(job, workloads):
            selector = job.kind.pod_selector(job.obj)
            pods = f"`kubectl get pods -n {job.namespace} -l {selector}`"
            yield "Job", "it has ended, but its quota is held for as long as any of its pods runs"
            yield "Job", f"to free it, delete those that {pods} shows as running"
    elif summary.outcome is None and (cause := _why_not_queued(connection, job)):
        yield "Status", f"it cannot be queued, as {cause}"
    elif not summary.phase or (job.kind.suspended_by_admission and _wants_pods(job)):
        yield "Status", _UNSEEN
    else:
        yield "Quota", "it has no Workload, so it holds no quota"
        yield from [("Status", summary.message)] if summary.message else []


def _wants_pods(job: Job) -> bool:
    return job.summary().outcome is None and not (
        job.kind.serves and job.obj["spec"].get("replicas") == 0
    )


def _why_not_queued(connection: Connection, job: Job) -> str:
    """A described kind's status has no place for the cause, so it is in an Event."""
    fields = f"involvedObject.uid={job.uid}"
    with suppress(ApiError):  # The person may not be allowed to list Events.
        listed = connection.kube.list(EVENT, job.namespace, fields=fields)
        events = [
            each for each in listed if each.get("reason") in ("CannotQueue", "WaitingForPods")
        ]
        return str(max(events, key=lambda e: e["lastTimestamp"])["message"]) if events else ""
    return ""


def _is_meant(workload: Json, reference: str) -> bool:
    kind, _, name = reference.rpartition("/")
    kind, metadata = kind.lower(), workload["metadata"]
    if name == metadata["name"] and kind in ("", *_WORKLOAD_SPELLINGS):
        return True
    return any(
        owner["name"] == name and kind.partition(".")[0] in ("", owner["kind"].lower())
        for owner in metadata.get("ownerReferences", ())
    )


def _of_workload(
    workload: Json, snapshot: Snapshot | None, neighbours: Sequence[Json]
) -> Iterator[Fact]:
    name, trimmed = workload["metadata"]["name"], trim_workload(workload)
    if is_finished(trimmed):
        reason = next(
            c["reason"] for c in workload["status"]["conditions"] if c["type"] == FINISHED
        )
        yield "Workload", f"{name} has finished ({reason}), and holds no quota"
        return
    info = WorkloadInfo.read(trimmed)
    conditions, admission = info.status.conditions, info.status.admission
    yield (
        "Workload",
        f"{name}, in LocalQueue {info.spec.queue_name} at priority {info.spec.priority or 0}",
    )
    evicted = find_condition(conditions, EVICTED)
    cause = evicted.message.removeprefix("earlier: ") if evicted else ""
    if evicted and evicted.status == "True":
        yield "Evicted", f"{age(parse_time(evicted.last_transition_time))} ago: {cause}"
    elif evicted:
        yield "Earlier", cause
    if admission:
        held = entry_of(info)[0].reservation  # It leaves out the pods that were given back.
        usage = held.usage if held else usage_of(admission)
        yield "Holds", f"{describe_usage(usage)}, in ClusterQueue {admission.cluster_queue}"
        admitted = find_condition(conditions, ADMITTED)
        if info.since(EVICTED) is not None:
            yield "Status", "it keeps that until its pods are gone"
        elif admitted:
            yield "Status", "admitted" if admitted.status == "True" else admitted.message
        return
    reserved = find_condition(conditions, QUOTA_RESERVED)
    message = reserved.message.removeprefix(f"{cause}; ") if reserved else ""
    yield "Status", message or _UNSEEN
    if snapshot is None:
        if reserved and reserved.reason == "WaitingForQuota":
            yield from holders_in_namespace(neighbours, info.spec.queue_name)
        yield "Note", "to see more, you need the right to list all queues and Workloads"
    elif entry := snapshot.entries.get(info.uid):
        yield from why_it_waits(snapshot, entry)
