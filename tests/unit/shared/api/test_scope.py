import pytest

from shared.api.catalog import definitions_in
from shared.api.kueue.workload import WORKLOAD
from shared.api.registrations import REGISTRATIONS
from shared.api.scope import Scope
from shared.api.volcano.pod_group import POD_GROUP
from shared.errors import Problem
from shared.settings import Settings, settings
from tests.support.queues import cluster_queue
from tests.support.quota_world import world_of
from workers.registry import controllers_in


def test_each_registration_loads_the_controller_of_its_name():
    loaded = [each.name for each in controllers_in(Scope()).values()]

    assert loaded == [each.name for each in REGISTRATIONS]


@pytest.mark.parametrize(
    ("disabled", "error"),
    [
        ("rayclusters", "rayjobs needs rayclusters, so add rayjobs,raycronjobs to it"),
        ("quota, batch", "volcano-queues needs quota, so add volcano-queues to it"),
        ("jobs", "cronjobs needs jobs, so add cronjobs to it"),
    ],
)
def test_a_controller_is_not_left_without_one_that_it_needs(monkeypatch, disabled, error):
    monkeypatch.setenv("BATCHYARD_DISABLED_CONTROLLERS", disabled)

    with pytest.raises(Problem, match=error):
        settings.__wrapped__()


@pytest.mark.parametrize(
    "disabled", ["quota,batch,volcano-queues", "jobs,cronjobs", "rayjobs,raycronjobs", "batch"]
)
def test_only_kinds_that_are_installed_are_watched(disabled):
    scope = Settings(disabled_controllers=disabled).scope
    watched = {w.resource for each in controllers_in(scope).values() for w in each.watches}
    everything, installed = ({d.resource for d in definitions_in(s)} for s in (Scope(), scope))

    assert watched & everything == installed - {POD_GROUP}  # PodGroups are only written.
    assert (WORKLOAD in watched) == ("quota" not in disabled)


def test_a_workload_outside_the_namespaces_is_charged_and_left_alone(monkeypatch):
    def serve(namespaces):
        given = Settings(namespaces=namespaces)
        monkeypatch.setattr("workers.controllers.admission.watches.settings", lambda: given)
        world.relist()
        world.settle()

    preemption = {"withinClusterQueue": "LowerPriority"}
    world = world_of(cluster_queue("q", cpu=2, preemption=preemption))
    world.add(
        {"kind": "LocalQueue", "metadata": {"name": "q", "namespace": "ours"}}
        | {"spec": {"clusterQueue": "q"}}
    )
    world.submit("holds", "q")
    world.settle()
    serve("ours")
    world.submit("would-fit", "q")
    outside = dict(world.api.objects["Workload"])

    world.submit("urgent", "q", cpu=2, namespace="ours", priority=9)
    world.settle()

    urgent = world.api.objects["Workload"]["ours/urgent"]
    assert "admission" not in urgent["status"]
    assert outside.items() <= world.api.objects["Workload"].items()

    serve("")
    assert "admission" in world.api.objects["Workload"]["ours/urgent"]["status"]
