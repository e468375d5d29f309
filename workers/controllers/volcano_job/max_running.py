"""The cap on a job's unfinished pods. Those beyond it are not created, and ask for no quota."""

from collections.abc import Mapping
from heapq import merge
from itertools import islice, repeat

from shared.api.indexes import Indexes, number_in, parse_indexes
from shared.api.volcano.array import MAX_RUNNING_ANNOTATION
from shared.api.volcano.job import Job
from shared.api.volcano.job_status import TaskRecord
from workers.jobframework.pod_ids import PodIds


def max_running(job: Job) -> int | None:
    """None for a job without a cap, or with one that cannot apply."""
    text = job.metadata.annotations.get(MAX_RUNNING_ANNOTATION)
    return None if text is None or why_cap_is_ignored(job) else int(text)


def why_cap_is_ignored(job: Job) -> str:
    text = job.metadata.annotations.get(MAX_RUNNING_ANNOTATION)
    if text is None:
        return ""
    gang = job.spec.min_available or sum(
        task.replicas if task.min_available is None else task.min_available
        for task in job.spec.tasks
    )
    if not number_in(text):
        why = "it is not a positive number"
    elif int(text) < gang:
        why = f"minAvailable is {gang}, so more pods than that must run together"
    elif any(task.depends_on for task in job.spec.tasks):
        why = "a task that waits for another could take its places"
    else:
        return ""
    return f"the annotation {MAX_RUNNING_ANNOTATION} has no effect, as {why}"


def beyond_cap(job: Job, records: Mapping[str, TaskRecord]) -> PodIds:
    """The pods whose turn has not come. Lowering the cap stops none that has been created."""
    if (cap := max_running(job)) is None:
        return PodIds()
    waiting = {}
    for task in job.spec.tasks:
        record = records.get(task.name) or TaskRecord()
        seen = parse_indexes(record.seen)
        cap -= len(seen - parse_indexes(record.succeeded) - parse_indexes(record.failed))
        waiting[task.name] = Indexes(range(task.replicas)) - seen
    # The tasks take turns, in the order in which their pods are created.
    turns = merge(*(zip(repeat(name), each) for name, each in waiting.items()), key=lambda p: p[1])
    return PodIds.of(waiting) - islice(turns, max(cap, 0))
