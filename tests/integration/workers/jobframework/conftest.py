import pytest

from shared.api.batch import BATCH_JOB
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from tests.support.authors import author_of
from tests.support.team import Team


@pytest.fixture
def author(plane):
    return author_of(plane)


@pytest.fixture
def team(ns):
    with Team(ns) as team:
        yield team
        options = {"propagationPolicy": "Background"}
        for resource in (RAY_JOB, RAY_CLUSTER, BATCH_JOB, JOB):
            ns.kube.transport.request("DELETE", resource.path(ns.name), options)
        ns.clear(POD)
