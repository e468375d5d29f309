"""Kubernetes' own Job, and what the admission policies ask of a queued one."""

from shared.api.admission_policy import MAY_ADMIT
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.resources import Resource

BATCH_JOB = Resource("batch/v1", "Job", "jobs")
BEFORE_START_ANNOTATION = "batchyard.io/before-start"

_SPEC, _OLD_SPEC = "dyn(object).spec", "dyn(oldObject).spec"
_GROWS = (
    f"{_SPEC}.parallelism > {_OLD_SPEC}.parallelism"
    f" || {_SPEC}.?completions.orValue(0) > {_OLD_SPEC}.?completions.orValue(0)"
)
_BEFORE_START = f"metadata.?annotations[?'{BEFORE_START_ANNOTATION}']"
# The permission stops an author. Starting a Job also changes its template or saves it, which tells
# a start from an administrator's ordinary edit.
_IS_A_START = (
    f"({_SPEC}.template != {_OLD_SPEC}.template || !oldObject.{_BEFORE_START}.hasValue()"
    f" && object.{_BEFORE_START}.orValue('').contains('admittedParallelism')) && {MAY_ADMIT}"
)

OF_AN_UNSUSPENDED_JOB = {
    "oldObject != null": f"a Job with the label {QUEUE_LABEL} must be created with"
    " spec.suspend: true, as this cluster has no MutatingAdmissionPolicy to set it",
    f"oldObject == null || variables.wasSuspended || !({_GROWS})": "more pods need more quota:"
    " set spec.suspend: true in the same change, and the Job will queue again",
    f"oldObject == null || !variables.wasSuspended || {_IS_A_START}": "a queued Job is"
    " resumed when it is admitted: leave spec.suspend: true, and see `batchyard explain`",
}
"""Each rule in CEL, and what to say if it is broken."""
