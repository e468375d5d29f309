"""Builders for queues that backfill, and for Workloads that have time limits."""

from shared.api.kueue.backfill import BACKFILL_ANNOTATION, DEADLINE_ANNOTATION
from tests.support.queues import cluster_queue


def annotated(obj, annotations):
    return obj | {"metadata": obj["metadata"] | {"annotations": annotations}}


def backfilling(name, *groups, **spec):
    return annotated(cluster_queue(name, *groups, **spec), {BACKFILL_ANNOTATION: "true"})


def with_deadline(workload, seconds):
    return annotated(workload, {DEADLINE_ANNOTATION: str(seconds)})


def limit(seconds):
    """The field of a Workload's spec."""
    return {"maximumExecutionTimeSeconds": seconds} if seconds else {}
