"""The checker can fail."""

import json
from types import SimpleNamespace

import pytest

from shared.api.times import format_time
from tests.chaos.checker import disorder, judge_audit_log
from tests.support.fates import fated_job
from tests.support.judge import Judge

KEY = "jobs/default/train/job"


def traced(*turns):
    """Each turn is its start, its end and its mail."""
    records = [
        {"key": KEY, "claimed_at": start, "timestamp": format_time(end), "mail": mail}
        for start, end, mail in turns
    ]
    return SimpleNamespace(records=lambda event: records)


def audited(time, verb, resource, reply):
    entry = {"verb": verb, "objectRef": {"resource": resource}, "responseObject": reply}
    times = dict.fromkeys(["requestReceivedTimestamp", "stageTimestamp"], format_time(time))
    return json.dumps(entry | times | {"responseStatus": {"code": 200}})


@pytest.mark.parametrize(("claimed_at", "verdict"), [(15, []), (25, ["a deleted job got pod p"])])
def test_only_a_turn_from_before_a_deletion_may_still_create_a_pod(tmp_path, claimed_at, verdict):
    job = fated_job("train", 1)
    job["metadata"]["uid"] = "job"
    pod = {"name": "p", "uid": "pod", "annotations": {}, "ownerReferences": [{"uid": "job"}]}
    lines = [
        audited(10, "create", "jobs", job),
        audited(
            20, "delete", "jobs", {"kind": "Status", "metadata": {}, "details": {"uid": "job"}}
        ),
        audited(30, "create", "pods", {"kind": "Pod", "metadata": pod}),
    ]
    (tmp_path / "audit.log").write_text("\n".join(lines))

    judge, _ = judge_audit_log(tmp_path / "audit.log", traced((claimed_at, 31, [1])))

    assert judge.violations == verdict


@pytest.mark.parametrize(("turn_began", "verdict"), [(5, []), (15, ["tick ran twice"])])
def test_only_a_turn_from_before_a_submission_may_repeat_it(turn_began, verdict):
    judge = Judge()

    judge.see_submission("tick", 10, 9)
    judge.see_submission("tick", 20, turn_began)

    assert judge.violations == verdict


@pytest.mark.parametrize(
    ("second", "losses", "verdict"),
    [
        ((21, 30, [3]), [], []),
        ((19, 30, [3]), [], [f"two workers held {KEY}"]),
        ((21, 30, [2]), [], [f"{KEY} got mail out of order"]),
        ((21, 30, [1]), [20.5], []),
    ],
)
def test_turns_must_follow_each_other(second, losses, verdict):
    assert list(disorder(traced((10, 20, [1, 2]), second), losses)) == verdict
