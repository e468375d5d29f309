from batchyard.cli.wait import _Shown
from batchyard.client.job_kinds import Summary


def test_a_running_job_gives_each_reason_once_and_a_waiting_one_its_latest():
    shown = _Shown()
    story = [
        ("Pending", "waiting for 4 cpu", True),
        ("Pending", "waiting for 3 cpu", False),
        ("Pending", "the queue is stopped", True),
        ("Pending", "waiting for 3 cpu", True),
        ("Running", "its Workload job-s-1847f is being deleted", True),
        ("Running", "5 of 10 pods have started", True),
        ("Running", "its Workload job-s-47baa is being deleted", False),
        ("Pending", "evicted", True),
        ("Running", "6 of 10 pods have started", True),
    ]

    assert [(p, m, shown.is_news(Summary(p, message=m))) for p, m, _ in story] == story
