from contextlib import suppress

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.pods.serving import DEPLOYMENT, STATEFUL_SET
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from shared.kube.errors import NotFound
from tests.support.authors import author_of, editor_of
from tests.support.described import JOB_SET, PYTORCH_JOB
from tests.support.operators import crds_installed
from tests.support.team import Team


@pytest.fixture
def author(plane):
    return author_of(plane)


@pytest.fixture
def editor(plane):
    return editor_of(plane)


@pytest.fixture(scope="module")
def crds(kube):
    """Ask for it before `running`, which otherwise finds them only after a while."""
    with crds_installed(kube):
        yield


@pytest.fixture
def team(ns):
    with Team(ns) as team:
        yield team
        options = {"propagationPolicy": "Background"}
        serving = DEPLOYMENT, STATEFUL_SET
        for resource in (JOB_SET, PYTORCH_JOB, *serving, RAY_JOB, RAY_CLUSTER, BATCH_JOB, JOB):
            with suppress(NotFound):
                ns.kube.transport.request("DELETE", resource.path(ns.name), options)
        ns.clear(POD)
