"""What a CRD let through, and admission cannot read, frees no quota and stops nobody else."""

import pytest

from shared.api.resources import CONFIG_MAP
from shared.errors import Problem
from shared.kube.errors import ApiError
from tests.support.queues import cluster_queue, cohort, flavor, group
from tests.support.quota_world import Store, world_of


def test_an_unreadable_workload_keeps_its_quota_after_a_loss_of_data():
    world = world_of(cluster_queue("q", cpu=1)).submit("first", "q").submit("next", "q")
    world.edit("first", spec={"podSets": None})

    world.store = Store()
    world.relist()

    assert world.settle(5).having("Admitted") == ["first"]
    assert world.warnings()[0].reason == "Unreadable"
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
    assert f"ignores this {kind} until it is corrected" in world.warnings()[0].message


@pytest.mark.parametrize(
    "data",
    [
        {"promises": "{oops"},
        {"promises": "[]"},
        {"promises": '{"uid": {"workload": "default/w"}}'},
        {"promises": None, "sequence": "9" * 5000},
    ],
)
def test_an_admission_config_map_that_was_edited_is_written_again(data):
    world = world_of(cluster_queue("q", cpu=2)).submit("first", "q").settle(2)
    [record] = world.api.objects["ConfigMap"].values()
    world.api.kube.patch(CONFIG_MAP, record, {"data": data})

    world.submit("second", "q").submit("third", "q").settle(2)

    assert world.having("Admitted") == ["first", "second"]
    [record] = world.api.objects["ConfigMap"].values()
    assert record["data"]["promises"] == "{}"
    assert [each.reason for each in world.warnings()] == ["Unreadable"] * bool(data["promises"])


def test_an_admission_config_map_that_cannot_be_written_is_named():
    def refuse(kind, write):
        if kind == "ConfigMap":
            raise ApiError(422, "field is immutable")
        return write()

    world = world_of(cluster_queue("q", cpu=1))
    world.api.intercept = refuse

    with pytest.raises(Problem, match="batchyard-admission cannot be written: field is immutable"):
        world.submit("w", "q")
    assert [each.reason for each in world.warnings()] == ["WriteRefused"]
