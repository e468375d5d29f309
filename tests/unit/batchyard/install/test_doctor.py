import pytest

from batchyard.install.doctor.findings import Finding, Status, exit_code
from batchyard.install.doctor.inside import evaluate
from shared.api.scope import Scope
from shared.store.presence import Presence, Process

HEALTHY = Presence("", [], [], [Process("worker", ["q"]), Process("beat")])


@pytest.mark.parametrize(
    ("change", "check", "words"),
    [
        ({"unheld": ["a", "b"]}, "watch", "none is at work"),
        ({"unheld": ["a"]}, "watch", "1 of 2 streams are not held and listed: a"),
        ({"unlisted": ["b"]}, "watch", "1 of 2 streams are not held and listed: b"),
        ({"scope": "-batch team"}, "watch", "all controllers but batch, in team"),
        ({"processes": [Process("beat")]}, "workers", "none is at work"),
        ({"processes": [Process("beat"), Process("worker", ["r"])]}, "workers", "none serves q"),
        ({"processes": [*HEALTHY.processes, Process("worker", [], False)]}, "workers", "1 of 2"),
        ({"processes": HEALTHY.processes[:1]}, "beat", "no schedule runs"),
    ],
)
def test_one_fault_fails_one_check_and_has_a_fix(change, check, words):
    report = evaluate(HEALTHY._replace(**change), Scope(), ["a", "b"], ["q"])

    [failure] = report.pop(check)
    assert (failure.status, words in failure.message, bool(failure.fix)) == ("failed", True, True)
    assert exit_code(report) == 0


def test_a_failure_outranks_what_is_unknown_and_a_warning_passes():
    def code(*statuses):
        return exit_code({"check": [Finding(Status(status), "") for status in statuses]})

    assert [code("ok", "warning"), code("unknown", "ok"), code("unknown", "failed")] == [0, 6, 1]
