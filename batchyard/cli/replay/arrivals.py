"""Turns the jobs of a trace into the Workloads that they would get."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from batchyard.cli.replay.trace_job import GPU, PROCESSORS, Trace, TraceJob
from shared.admission.config import QueueConfig
from shared.admission.quota import split_flavor_resource
from shared.admission.workloads import trim_workload
from shared.api.events import name_some
from shared.api.kueue.backfill import DEADLINE_ANNOTATION
from shared.api.quantities import format_amount, to_amount
from shared.api.resources import Json
from shared.api.times import format_time
from shared.errors import Problem

_NAMED = 8


class Terms(NamedTuple):
    """How a trace is read against a set of queues."""

    resource: str
    """The one whose use is measured, and that a trace's processors stand for."""
    only_resource: bool = False
    """Requests for other resources are left out, as is the queue that a job names."""
    queue: str = ""
    """The LocalQueue of every job."""


def main_resource(trace: Trace, configs: Sequence[QueueConfig]) -> str:
    asked = list({name: None for job in trace.jobs for name, n in job.requests.items() if n})
    pairs = (pair for each in configs for root in each.trees for pair in root.subtree_quota)
    covered = [split_flavor_resource(pair)[1] for pair in pairs]
    candidates = (covered or ["cpu"]) if PROCESSORS in asked or not asked else asked
    preferred = (
        ("cpu", GPU) if PROCESSORS in asked else (GPU, *(n for n in asked if "/" in n), "cpu")
    )
    return next((name for name in preferred if name in candidates), candidates[0])


def arrivals(trace: Trace, config: QueueConfig, terms: Terms) -> Iterator[tuple[Json, float]]:
    """A Workload's uid is its job's position in the trace, padded so that it breaks ties too."""
    local_queues = _local_queues(trace, config, terms)
    for position, job in enumerate(trace.jobs):
        namespace, _, queue = local_queues[job.queue].partition("/")
        metadata = dict.fromkeys(("name", "uid", "resourceVersion"), f"{position:09}") | {
            "namespace": namespace,
            "creationTimestamp": format_time(job.submit),
            "annotations": {DEADLINE_ANNOTATION: str(job.time_limit)},
        }
        container = {"resources": {"requests": _requests(job, terms)}}
        template = {"spec": {"containers": [container]}}
        pod_set = {"name": "main", "count": job.pods, "template": template}
        spec = {"queueName": queue, "priority": job.priority, "podSets": [pod_set]}
        yield trim_workload({"metadata": metadata, "spec": spec}), job.run_time


def _requests(job: TraceJob, terms: Terms) -> dict[str, str]:
    named: dict[str, Fraction] = dict(job.requests)
    if PROCESSORS in named:
        named[terms.resource] = named.pop(PROCESSORS)
    return {
        name: format_amount(name, to_amount(name, quantity))
        for name, quantity in named.items()
        if quantity and (name == terms.resource or not terms.only_resource)
    }


def _local_queues(trace: Trace, config: QueueConfig, terms: Terms) -> dict[str, str]:
    """By the name that the trace gives it, each LocalQueue as `namespace/name`."""
    first_lines = {job.queue: job.line for job in reversed(trace.jobs)}
    everyone = list(config.local_queues)
    if terms.queue:
        return dict.fromkeys(first_lines, _find(config, terms.queue, "--queue"))
    is_only = len(everyone) == 1
    if terms.only_resource or (is_only and trace.numbers_its_queues):
        return dict.fromkeys(first_lines, everyone[0])
    return {
        name: everyone[0] if is_only and not name else _find(config, name, f"{trace.name}:{line}")
        for name, line in sorted(first_lines.items(), key=lambda each: each[1])
    }


def _find(config: QueueConfig, name: str, place: str) -> str:
    everyone = list(config.local_queues)
    found = [each for each in everyone if name in (each, each.partition("/")[2])]
    if not found and name in config.queues:
        found = config.queues[name].local_queues
    if len(found) == 1:
        return found[0]
    if found:
        fault = f"the queue {name} may mean several LocalQueues"
    else:
        fault = f"there is no queue {name}" if name not in ("", "-1") else "this job names no queue"
    choices = name_some((found or everyone)[:_NAMED], len(found or everyone))
    for_all = "" if place == "--queue" else ", or give --queue for all jobs"
    raise Problem(f"{place}: {fault}: name one of {choices}{for_all}")
