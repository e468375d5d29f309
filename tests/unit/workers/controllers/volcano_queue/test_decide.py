import pytest

from shared.api.volcano.queue import QueueSpec
from workers.controllers.volcano_queue.decide import cluster_queue_spec


@pytest.mark.parametrize(
    ("deserved", "capability", "guarantee", "expected"),
    [
        (None, None, None, ("1P", 0, 0)),
        (None, 8, None, (8, 0, 0)),
        (2, None, None, ("2", None, None)),
        (2, 8, "500m", ("2", "6", "1500m")),
        (9, 8, 20, ("8", "0", "0")),
    ],
)
def test_a_queues_share_becomes_a_quota_and_its_limits(deserved, capability, guarantee, expected):
    given = ({"cpu": n} if n else {} for n in (deserved, capability, guarantee))
    spec = QueueSpec(
        deserved=next(given), capability=next(given), guarantee={"resource": next(given)}
    )

    cpu = cluster_queue_spec(spec, ())["resourceGroups"][0]["flavors"][0]["resources"][0]

    assert (cpu["nominalQuota"], cpu.get("borrowingLimit"), cpu.get("lendingLimit")) == expected
