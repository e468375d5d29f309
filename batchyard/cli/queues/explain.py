"""`batchyard explain`: why a job waits, in plain words."""

import time
from collections.abc import Iterator, Sequence

from batchyard.cli.queues.survey import Survey, list_if_allowed
from batchyard.client.connection import Connection
from batchyard.client.jobs import find_job
from batchyard.client.kinds import Job
from batchyard.client.text import Styled, format_age, show_json, show_wrapped
from shared.api.batch import BATCH_JOB
from shared.api.conditions import find_condition
from shared.api.events import name_some
from shared.api.kueue.common import JOB_UID_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.kueue.workload_status import ADMITTED, EVICTED, FINISHED, QUOTA_RESERVED
from shared.api.quantities import format_amount
from shared.api.resources import Json
from shared.api.times import parse_time
from shared.errors import Problem, Unreachable
from workers.controllers.admission.demand import Demand
from workers.controllers.admission.entries import (
    Seen,
    is_finished,
    title_of,
    trim_workload,
    usage_of,
)
from workers.controllers.admission.queues import Queue
from workers.controllers.admission.records import Entry
from workers.controllers.admission.tree import Pair, Usage, split_pair, total

Fact = tuple[str, str]
"""A heading, and one line under it."""

_NAMED = 5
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
            raise
    else:
        found = [
            w for w in workloads if w["metadata"].get("labels", {}).get(JOB_UID_LABEL) == job.uid
        ]
        yield from _of_job(job, found)
    waits = any("admission" not in each.get("status", {}) for each in found)
    survey = Survey.take(connection.kube) if waits else None
    for workload in found:
        yield from _of_workload(workload, survey)


def _of_job(job: Job, workloads: Sequence[Json]) -> Iterator[Fact]:
    summary = job.summary()
    yield "Job", f"{job.title} is {summary.phase or 'new'}"
    if workloads:
        # Once quota is no longer what it waits for, only the job knows what is.
        if summary.message and all("admission" in each.get("status", {}) for each in workloads):
            yield "Job", summary.message
    elif not summary.phase or (job.kind.resource == BATCH_JOB and summary.outcome is None):
        yield "Status", _UNSEEN
    else:
        yield "Quota", "it has no Workload, so it neither holds quota nor waits for any"
        yield from [("Status", summary.message)] if summary.message else []


def _is_meant(workload: Json, reference: str) -> bool:
    kind, _, name = reference.rpartition("/")
    kind, metadata = kind.lower(), workload["metadata"]
    if name == metadata["name"] and kind in ("", *_WORKLOAD_SPELLINGS):
        return True
    return any(
        owner["name"] == name and kind.partition(".")[0] in ("", owner["kind"].lower())
        for owner in metadata.get("ownerReferences", ())
    )


def _of_workload(workload: Json, survey: Survey | None) -> Iterator[Fact]:
    name, trimmed = workload["metadata"]["name"], trim_workload(workload)
    if is_finished(trimmed):
        reason = next(
            c["reason"] for c in workload["status"]["conditions"] if c["type"] == FINISHED
        )
        yield "Workload", f"{name} has finished ({reason}), and holds no quota"
        return
    seen = Seen.read(trimmed)
    conditions, admission = seen.status.conditions, seen.status.admission
    yield (
        "Workload",
        f"{name}, in LocalQueue {seen.spec.queue_name} at priority {seen.spec.priority or 0}",
    )
    evicted = find_condition(conditions, EVICTED)
    cause = evicted.message.removeprefix("earlier: ") if evicted else ""
    if evicted and evicted.status == "True":
        yield "Evicted", f"{_age(parse_time(evicted.last_transition_time))} ago: {cause}"
    elif evicted:
        yield "Earlier", cause
    if admission:
        yield "Holds", f"{_list(usage_of(admission))}, in ClusterQueue {admission.cluster_queue}"
        admitted = find_condition(conditions, ADMITTED)
        if seen.since(EVICTED) is not None:
            yield "Status", "it keeps that until its pods are gone"
        elif admitted:
            yield "Status", "admitted" if admitted.status == "True" else admitted.message
        return
    reserved = find_condition(conditions, QUOTA_RESERVED)
    message = reserved.message.removeprefix(f"{cause}; ") if reserved else ""
    yield "Status", message or _UNSEEN
    if survey is None:
        yield "Note", "to see more, you need the right to list all queues and Workloads"
    elif (entry := survey.ledger.entries.get(seen.uid)) and entry.line:
        yield from _of_waiting(survey, entry, entry.line)


def _of_waiting(survey: Survey, entry: Entry, line: str) -> Iterator[Fact]:
    if (demand := survey.judgements[line].demand) is None:
        return
    queue = demand.queue
    waiting = [each for each, judgement in survey.waiting_in(queue) if judgement.keeps_its_place]
    waiting.sort(key=lambda each: (-each.priority, each.place))
    ahead = waiting[: waiting.index(entry)]
    place = f"{len(ahead) + 1} of {len(waiting)} in ClusterQueue {queue.name}"
    yield "Place", place + (f", behind {_names(survey, ahead)}" if ahead else "")

    if demand.search(demand.least_counts, queue.node.available) is not None:
        blocked = ahead and queue.spec.queueing_strategy == "StrictFIFO"
        why = (
            "those ahead go first"
            if blocked
            else "it is about to start, or that is kept for another"
        )
        yield "Lacks", f"nothing: enough is free, but {why}"
        return
    lacking = _lacking(demand)
    for pair, amount in lacking.items():
        flavor, resource = split_pair(pair)
        free = queue.node.available(pair)
        needed, left = (format_amount(resource, each) for each in (amount, free))
        short = format_amount(resource, amount - free)
        yield "Lacks", f"{short} {resource} in flavor {flavor}: it needs {needed}, with {left} free"
    yield from _holders(survey, queue, list(lacking))


def _lacking(demand: Demand) -> dict[Pair, int]:
    """For each flavor: what it would take if all pod sets that can use it did."""
    counts, node = demand.least_counts, demand.queue.node
    usage = total(*(slot.usage(flavor, counts) for slot in demand.slots for flavor in slot.flavors))
    return {pair: amount for pair, amount in usage.items() if amount > node.available(pair)}


def _holders(survey: Survey, home: Queue, pairs: Sequence[Pair]) -> Iterator[Fact]:
    """In its own queue, and in those that borrow."""
    holders = [
        (entry, entry.holding, held)
        for queue in survey.setup.queues_under(home.node.root)
        if queue is home or queue.node.borrows(pairs)
        for entry in survey.ledger.holders(queue.name)
        if entry.holding
        if (held := {p: entry.holding.usage[p] for p in pairs if p in entry.holding.usage})
    ]
    holders.sort(key=lambda holder: [-holder[2].get(pair, 0) for pair in pairs])
    for entry, holding, held in holders[:_NAMED]:
        where = "" if holding.queue == home.name else f", in the borrowing queue {holding.queue}"
        yield (
            "Held by",
            (
                f"{title_of(survey.workloads[entry.uid].obj)}: {_list(held)}{where}, at priority"
                f" {entry.priority}, for {_age(holding.since)}"
                + (", and stopping" * holding.leaving)
            ),
        )
    if len(holders) > _NAMED:
        yield "Held by", f"and {len(holders) - _NAMED} more"
    if not holders:
        yield "Held by", "other queues of its cohort, within their own quota"


def _names(survey: Survey, entries: Sequence[Entry]) -> str:
    titles = [title_of(survey.workloads[each.uid].obj) for each in entries[:_NAMED]]
    return name_some(titles, len(entries))


def _list(usage: Usage) -> str:
    parts = [
        f"{format_amount(resource, amount)} {resource} ({flavor})"
        for pair, amount in usage.items()
        for flavor, resource in [split_pair(pair)]
    ]
    return ", ".join(parts) or "no resources"


def _age(since: float) -> str:
    return format_age(time.time() - since)
