"""A sweep: a task whose pods each stand for one index of an array, as in Slurm."""

import re
from collections.abc import Collection
from functools import lru_cache

from shared.api.indexes import parse_indexes
from shared.api.volcano.job import Job
from shared.api.volcano.task import MAX_PODS, Task
from shared.errors import Problem

ARRAY_ANNOTATION = "batchyard.io/array"
"""On a task's template: the indexes that its pods stand for, such as `1,3,10-20:2`."""
ARRAY_INDEX_LABEL = "batchyard.io/array-index"
"""On each pod of such a task: its own index."""
MAX_RUNNING_ANNOTATION = "batchyard.io/max-running-pods"
"""On a job: how many of its pods may be unfinished at once."""

_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([0-9]{1,9}))?)?")


@lru_cache(maxsize=16)
def parse_array(text: str) -> tuple[int, ...]:
    """The indexes in ascending order, each once."""
    indexes: set[int] = set()
    for part in text.split(","):
        match = _RANGE.fullmatch(part.strip())
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (1, 0)
        step = int(match[3] or 1) if match else 0
        if first > last or not step:
            raise Problem(f"{part[:20]!r} is not an index or a rising range, as in 1,3,10-20:2")
        indexes.update(range(first, last + 1, step)[: MAX_PODS + 1])
        if len(indexes) > MAX_PODS:
            raise Problem(f"a sweep has at most {MAX_PODS} indexes: split it")
    return tuple(sorted(indexes))


def array_of(task: Task) -> tuple[int, ...]:
    """Empty unless the task is a sweep. An annotation that cannot be read raises a Problem."""
    text = task.template.metadata.annotations.get(ARRAY_ANNOTATION)
    return () if text is None else parse_array(text)


def array_index(array: tuple[int, ...], replica: int) -> int:
    """Replicas that were added later count on from the last index."""
    return array[replica] if replica < len(array) else array[-1] + 1 + replica - len(array)


def array_indexes(task: Task, replicas: Collection[int]) -> set[int]:
    array = array_of(task) if replicas else ()
    return {array_index(array, replica) for replica in replicas} if array else set()


def failed_array_indexes(job: Job) -> set[int]:
    return {
        index
        for task in job.spec.tasks
        if (record := job.status.batchyard.tasks.get(task.name))
        for index in array_indexes(task, parse_indexes(record.failed))
    }
