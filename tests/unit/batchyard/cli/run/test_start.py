"""What `run` says of a job's queue before it creates the job."""

import pytest

from batchyard.cli.run.start import warn_if_unplaced
from batchyard.client.connection import Connection
from tests.support.placement import gpu_queue, pool
from tests.support.placement_world import cluster_of
from tests.support.queues import flavor


@pytest.mark.parametrize(
    ("flavors", "warns"), [(["plain"], True), (["lost"], True), (["plain", "gpu"], False)]
)
def test_same_warns_in_a_queue_that_has_no_topology(flavors, warns, capsys):
    others = flavor("plain"), pool("lost", topologyName="absent")
    world = cluster_of(*others, gpu_queue(flavors=flavors))

    warn_if_unplaced(Connection(world.api.kube, None, "default"), "q")

    assert ("--same has no effect" in capsys.readouterr().err) == warns
