"""The names that backfill adds to Kueue's objects. They are stored, so never renamed."""

from collections.abc import Mapping

from shared.errors import Problem

BACKFILL_ANNOTATION = "batchyard.io/backfill"
"""On a ClusterQueue."""
DEADLINE_ANNOTATION = "batchyard.io/active-deadline-seconds"
"""On a Workload: how long after each admission its job's own controller will have ended the job.

It is not copied to maximumExecutionTimeSeconds. That adds up across evictions and deactivates the
job, while a deadline starts afresh and fails it.
"""
BACKFILLED = "batchyard.io/Backfilled"
"""A Workload's condition: it passed a reservation because it would have ended in time."""


def read_backfill(annotations: Mapping[str, str]) -> bool:
    text = annotations.get(BACKFILL_ANNOTATION, "false").strip().lower()
    if text not in ("true", "false"):
        raise Problem(f'{BACKFILL_ANNOTATION} has no effect, as it is neither "true" nor "false"')
    return text == "true"
