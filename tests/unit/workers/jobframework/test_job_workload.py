from shared.api.kueue.annotations import PART_ANNOTATION
from tests.support.jobs import task
from workers.jobframework.job_workload import read_workloads


def workload(part, count=1):
    metadata = {"name": f"w{part}", "uid": str(part), "annotations": {PART_ANNOTATION: str(part)}}
    pod_set = {"name": "main", "count": count, "template": task()["template"]}
    return {"metadata": metadata, "spec": {"podSets": [pod_set]}}


def test_of_many_workloads_only_the_changed_ones_are_parsed_again():
    kept = {}
    before = read_workloads([workload(part) for part in reversed(range(20))], kept)

    after = read_workloads([workload(0, count=2), *map(workload, range(1, 19))], kept)

    assert [each.part for each in after] == list(range(19))
    assert after[0].pods == {("main", 0), ("main", 1)}
    assert all(new is old for new, old in zip(after[1:], before[1:19], strict=True))
