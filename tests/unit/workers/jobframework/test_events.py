from shared.api.times import format_time
from workers.jobframework.events import queue_events
from workers.jobframework.job_workload import JobWorkload

NOW = 1_800_000_000


def workload(uid="first", queue="main", created=0, **true_since):
    conditions = [
        {"type": type, "status": "True", "reason": "Why", "message": "because"}
        | {"lastTransitionTime": format_time(NOW + at)}
        for type, at in true_since.items()
    ]
    admission = {"admission": {"clusterQueue": "team", "podSetAssignments": []}}
    metadata = {"name": uid, "uid": uid, "creationTimestamp": format_time(NOW + created)}
    spec = {"queueName": queue, "podSets": [{"name": "main", "template": {"spec": {}}}]}
    status = {"conditions": conditions} | (admission if conditions else {})
    return JobWorkload.read({"metadata": metadata, "spec": spec, "status": status})


def reasons(*turns):
    told, sent = {}, []
    for workloads in turns:
        events, told = queue_events(workloads, told, NOW)
        sent.append(" ".join(event.reason for event in events))
    return sent


def test_each_step_is_told_once():
    admitted, evicted = [workload(Admitted=1)], [workload(Admitted=1, Evicted=2)]
    turns = [workload()], admitted, admitted, evicted, evicted, [workload()], [workload(Admitted=3)]

    assert reasons(*turns) == ["Queued", "Admitted", "", "Evicted", "", "", "Admitted"]


def test_a_job_that_moves_is_queued_anew():
    assert reasons([workload()], [workload(queue="other")]) == ["Queued", "Queued"]


def test_further_workloads_are_no_news_unless_they_are_evicted():
    first = workload(Admitted=1)
    turns = (
        [first],
        [first, workload("second", Admitted=2)],
        [first, workload("second", Admitted=2, Evicted=3)],
        [first, workload("second")],
    )

    assert reasons(*turns) == ["Queued Admitted", "", "Evicted", ""]


def test_a_lost_memo_does_not_repeat_what_happened_long_ago():
    assert reasons([workload(created=-9000, Admitted=-8000)]) == [""]
