"""The labels and annotations that tie a Workload to its job. They are stored, so never renamed."""

from shared.api.described.kinds import built_in
from shared.api.registrations import REGISTRATIONS, load
from shared.api.resources import Resource

QUEUED_KINDS: list[Resource] = [
    *(load(each.queued) for each in REGISTRATIONS if each.queued),
    *(each.resource for each in built_in()),
]

JOB_KIND_LABEL = "batchyard.io/job-kind"
JOB_NAME_ANNOTATION = "batchyard.io/job-name"
PART_ANNOTATION = "batchyard.io/part"
PODS_ANNOTATION = "batchyard.io/pods"
RUNNING_ANNOTATION = "batchyard.io/already-running"
ADOPTED_AT_ANNOTATION = "batchyard.io/adopted-at"
ADOPTED_SHAPES_ANNOTATION = "batchyard.io/adopted-shapes"
"""Kueue words a template differently, so its Workload notes the shapes that it was found with."""
