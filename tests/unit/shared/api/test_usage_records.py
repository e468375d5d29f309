import pytest

from shared.api import usage_records
from shared.api.usage_records import DAY, OTHERS, DayRecord, UsageRow, add_rows


def test_a_record_of_the_whole_day_is_named_after_that_day():
    stored = DayRecord(2 * DAY, []).config_map()

    assert stored["metadata"]["name"] == "batchyard-usage-1970-01-02"
    assert DayRecord.read(stored) == (2 * DAY, [])


@pytest.mark.parametrize(("cluster_queues", "largest"), [(1, "team-39"), (40, OTHERS)])
def test_rows_beyond_the_bound_lose_their_names_and_nothing_else(
    monkeypatch, cluster_queues, largest
):
    monkeypatch.setattr(usage_records, "_MOST_BYTES", 2000)
    rows = [
        UsageRow(
            namespace=f"team-{n}",
            local_queue="main",
            cluster_queue=f"queue-{n % cluster_queues}",
            jobs=1,
            resource_seconds={"a100": {"nvidia.com/gpu": n}},
        )
        for n in range(40)
    ]

    stored = DayRecord(DAY, rows).config_map()

    kept = DayRecord.read(stored).rows
    assert len(stored["data"]["rows"]) <= 2000
    assert (add_rows(kept).jobs, add_rows(kept).resource_seconds) == (
        *(40, {"a100": {"nvidia.com/gpu": sum(range(40))}}),
    )
    assert {largest, OTHERS} <= {each.namespace for each in kept}
