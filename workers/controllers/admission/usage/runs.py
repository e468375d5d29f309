"""What usage needs to know of an admitted Workload. It stays in the cache once that has finished,
so a job that ends before admission sees it start, or just before Redis is lost, still counts."""

from contextlib import suppress
from typing import Self

from shared.admission.config import READ_ERRORS
from shared.admission.entries import Record
from shared.admission.workloads import usage_of
from shared.api.kueue.annotations import PART_ANNOTATION
from shared.api.kueue.workload_status import ADMITTED, EVICTED, FINISHED, Admission
from shared.api.objects import pick
from shared.api.resources import Json
from shared.api.times import parse_time

_FIELD = "run"


class Run(Record):
    """One admission of a Workload. Times are whole seconds, as in its conditions."""

    local_queue: str
    cluster_queue: str
    usage: dict[str, int]
    admitted_at: int
    finished_at: int | None = None
    waited: int | None = None
    """Only for a job's first admission."""

    @classmethod
    def cached(cls, trimmed: Json | None) -> Self | None:
        return cls.model_validate(trimmed[_FIELD]) if trimmed and _FIELD in trimmed else None


def trim_run(workload: Json) -> Json:
    """To be merged into the cached Workload. A value that cannot be read must not keep that from
    the cache, as a finished Workload would then hold its quota for ever."""
    with suppress(*READ_ERRORS, LookupError):
        if run := _run_of(workload):
            return {_FIELD: run.model_dump(exclude_defaults=True)}
    return {}


def _run_of(workload: Json) -> Run | None:
    metadata, status = workload["metadata"], workload.get("status", {})
    times = {
        (each["type"], each["status"]): each["lastTransitionTime"]
        for each in status.get("conditions", ())
    }
    if "admission" not in status or (ADMITTED, "True") not in times:
        return None
    admitted_at, finished = int(parse_time(times[ADMITTED, "True"])), times.get((FINISHED, "True"))
    has_run = (EVICTED, "False") in times and any(n.startswith("accumulatedPast") for n in status)
    is_first = not has_run and metadata.get("annotations", {}).get(PART_ANNOTATION, "0") == "0"
    waited = max(0, admitted_at - int(parse_time(metadata["creationTimestamp"])))
    return Run(
        local_queue=f"{metadata['namespace']}/{workload['spec'].get('queueName', '')}",
        cluster_queue=status["admission"]["clusterQueue"],
        usage=_usage(workload["spec"], status),
        admitted_at=admitted_at,
        finished_at=int(parse_time(finished)) if finished else None,
        waited=waited if is_first else None,
    )


def _usage(spec: Json, status: Json) -> dict[str, int]:
    reclaimed = {each["name"]: each["count"] for each in status.get("reclaimablePods", ())}
    needed = {
        each["name"]: max(0, each["count"] - reclaimed.get(each["name"], 0))
        for each in spec["podSets"]
    }
    fields = ("name", "count", "flavors", "resourceUsage")
    assignments = [pick(each, *fields) for each in status["admission"]["podSetAssignments"]]
    return usage_of(
        Admission.read(status["admission"] | {"podSetAssignments": assignments}), needed
    )
