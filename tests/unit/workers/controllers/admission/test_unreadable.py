"""What a CRD let through, and admission cannot read, frees no quota and stops nobody else."""

import pytest

from tests.support.queues import cluster_queue, cohort, flavor, group
from tests.support.quota_world import Store, world_of


def test_an_unreadable_workload_keeps_its_quota_after_a_loss_of_data():
    world = world_of(cluster_queue("q", cpu=1)).submit("first", "q").submit("next", "q")
    world.edit("first", spec={"podSets": None})

    world.store = Store()
    world.relist()

    assert world.settle(5).having("Admitted") == ["first"]
    assert world.events[0].reason == "Unreadable"
    assert world.delete("first").settle().having("Admitted") == ["next"]


@pytest.mark.parametrize(
    ("kind", "name", "spec"),
    [
        ("ClusterQueue", "ill", {"resourceGroups": [group(odd={"cpu": "1e999"})]}),
        ("ClusterQueue", "ill", {"fairSharing": {"weight": "1e999"}}),
        ("Cohort", "all", {"resourceGroups": [group(odd={"cpu": "1e999"})]}),
        ("ResourceFlavor", "odd", {"nodeLabels": 7}),
    ],
)
def test_an_unreadable_part_of_the_setup_stops_only_the_queue_that_needs_it(kind, name, spec):
    ill = cluster_queue("ill", group(odd={"cpu": 2}), cohortName="all")
    world = world_of(flavor("odd"), cohort("all"), ill, cluster_queue("well", cpu=1))
    world.submit("running", "ill")

    world.edit(name, kind, spec=spec).submit("held", "ill").submit("other", "well")

    assert world.having("Admitted") == ["other", "running"]
    assert world.having("Evicted") == []
    assert f"ignores this {kind} until it is corrected" in world.events[0].message
