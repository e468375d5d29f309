import pytest

from batchyard.local.node.admission import Failure, refusal
from batchyard.local.node.status import (
    Record,
    Role,
    phase,
    pod_status,
    restart_delay,
    restore_records,
    should_restart,
)

WAITING = {"waiting": {"reason": "ContainerCreating"}}
RUNNING = {"running": {"startedAt": "2026-01-01T00:00:00Z"}}
MAIN = {"name": "main", "image": "i", "command": ["true"]}


def exited(code):
    return {"terminated": {"exitCode": code}}


def record(state, role=Role.MAIN, **fields):
    return Record(MAIN, role, state, **fields)


def pod(status=None, **spec):
    return {"spec": {"containers": [MAIN], **spec}, "status": status or {}}


def conditions(status):
    return {condition["type"]: condition for condition in status["conditions"]}


@pytest.mark.parametrize(
    ("role", "policy", "after_success", "after_failure"),
    [
        (Role.MAIN, "Always", True, True),
        (Role.MAIN, "OnFailure", False, True),
        (Role.MAIN, "Never", False, False),
        (Role.INIT, "Always", False, True),
        (Role.INIT, "Never", False, False),
        (Role.SIDECAR, "Never", True, True),
    ],
)
def test_restart_policies(role, policy, after_success, after_failure):
    assert should_restart(record(exited(0), role), policy) == after_success
    assert should_restart(record(exited(1), role), policy) == after_failure


def test_backoff_doubles_to_five_minutes_and_resets_after_a_long_run():
    delays = [None]
    for _ in range(8):
        delays.append(restart_delay(delays[-1], ran_seconds=1))
    assert delays[1:] == [0, 10, 20, 40, 80, 160, 300, 300]
    assert restart_delay(300, ran_seconds=601) == 0


@pytest.mark.parametrize(
    ("records", "finished", "expected"),
    [
        ([record(RUNNING), record(WAITING)], False, "Pending"),
        ([record(WAITING, last_state=exited(1))], False, "Running"),
        ([record(exited(0)), record(RUNNING, Role.SIDECAR)], False, "Running"),
        ([record(exited(0)), record(exited(143), Role.SIDECAR)], True, "Succeeded"),
        ([record(exited(0)), record(exited(1))], True, "Failed"),
        ([record(exited(1), Role.INIT), record(WAITING)], True, "Failed"),
    ],
)
def test_phases(records, finished, expected):
    assert phase(records, None, finished) == expected


def test_a_pod_past_its_deadline_fails_even_if_it_exits_cleanly():
    assert phase([record(exited(0))], Failure("DeadlineExceeded", ""), True) == "Failed"


def test_a_status_keeps_others_conditions_and_is_stable_over_time():
    foreign = {"type": "DisruptionTarget", "status": "True"}
    records = [record(RUNNING, ready=True)]
    first = pod_status(pod({"conditions": [foreign]}), records, None, False, now=0)
    assert conditions(first)["DisruptionTarget"] == foreign
    assert conditions(first)["Ready"]["status"] == "True"
    assert pod_status(pod(first), records, None, False, now=99) == first


def test_readiness_gates_hold_back_ready_alone():
    gated = pod(readinessGates=[{"conditionType": "example.com/ok"}])
    found = conditions(pod_status(gated, [record(RUNNING, ready=True)], None, False, now=0))
    assert (found["ContainersReady"]["status"], found["Ready"]["status"]) == ("True", "False")


@pytest.mark.parametrize(
    ("report", "exit_code"),
    [
        ({"state": RUNNING}, 137),
        ({"state": exited(0)}, 0),
        ({"state": WAITING, "lastState": exited(3)}, 3),
        ({"state": WAITING}, None),
    ],
)
def test_a_new_node_takes_up_where_the_status_ends(report, exit_code):
    status = {"containerStatuses": [{"name": "main", "restartCount": 2, **report}]}
    (restored,) = restore_records(pod(status), now=0)
    assert (restored.exit_code, restored.restarts) == (exit_code, 2)


def mounting(name):
    return {"containers": [MAIN | {"volumeMounts": [{"name": name}]}]}


@pytest.mark.parametrize(
    ("spec", "why_plain", "reason"),
    [
        ({"initContainers": [{"name": "init", "args": ["x"]}]}, None, "NoCommand"),
        ({"volumes": [{"name": "v", "nfs": {}}]}, None, "UnsupportedVolume"),
        (mounting("data"), None, None),
        (mounting("data"), "forbidden", "NeedsNamespaces"),
        (mounting("kube-api-access-x1y2z"), "forbidden", None),
        (
            {"containers": [MAIN | {"ports": [{"containerPort": 1}]}]},
            "forbidden",
            "NeedsNamespaces",
        ),
        ({"subdomain": "peers"}, "forbidden", "NeedsNamespaces"),
    ],
)
def test_refusals(spec, why_plain, reason):
    failure = refusal(pod(**spec), why_plain)
    assert (failure and failure.reason) == reason
