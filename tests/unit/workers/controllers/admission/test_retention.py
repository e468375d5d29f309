"""What the retention policies delete, and when."""

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.annotations import PART_ANNOTATION
from shared.api.kueue.common import JOB_UID_LABEL
from shared.api.kueue.configuration import WorkloadRetention
from shared.api.objects import controller_reference
from shared.api.scope import Scope
from shared.api.times import parse_time
from tests.support import queues
from workers.controllers.admission.retention import ENDED, expires_at, what_goes

AT = "2026-01-01T00:00:00Z"
POLICY = WorkloadRetention(after_finished="1m", after_deactivated_by_kueue="1h")
OF_A_JOB = {"ownerReferences": [controller_reference(BATCH_JOB, "train", "job-uid")]}
TIMED_OUT = {"Requeued": (False, "DeactivatedDueToMaximumExecutionTimeExceeded")}


@pytest.mark.parametrize(
    ("conditions", "active", "metadata", "fate"),
    [
        ({"Finished": (True, "Failed")}, True, OF_A_JOB, ("Workload", 60)),
        (TIMED_OUT, False, OF_A_JOB, ("Job", 3600)),
        (TIMED_OUT, False, {}, ("Workload", 3600)),
        (TIMED_OUT, True, OF_A_JOB, None),
        (TIMED_OUT, False, OF_A_JOB | {"annotations": {PART_ANNOTATION: "1"}}, None),
        (TIMED_OUT, False, {"labels": {JOB_UID_LABEL: "group.1"}}, None),
        ({"Requeued": (False, "Deactivated")}, False, OF_A_JOB, None),
    ],
    ids=["finished", "job", "bare", "reactivated", "later-part", "pod-group", "by-a-person"],
)
def test_only_what_has_ended_for_good_is_deleted(conditions, active, metadata, fate):
    workload = queues.workload("w", "q", active=active)
    workload["metadata"] |= {"uid": "uid"} | metadata
    workload["status"] = {"conditions": queues.with_conditions(workload, AT, **conditions)}
    trimmed = ENDED.trim(workload)

    at = expires_at(trimmed, POLICY)
    doomed = at and what_goes(trimmed, Scope())
    assert (doomed and (doomed[0].kind, at - parse_time(AT))) == fate
    assert expires_at(trimmed, WorkloadRetention()) is None
