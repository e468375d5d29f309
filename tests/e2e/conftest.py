from contextlib import closing

import pytest

from batchyard.local.cluster import Cluster
from tests.e2e.pods import Pods


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A whole embedded cluster. Commands find it with BATCHYARD_HOME=`cluster.state.path`."""
    capacity = {"cpu": "64", "memory": "256Gi", "nvidia.com/gpu": "4"}
    with Cluster(tmp_path_factory.mktemp("cluster"), capacity=capacity) as cluster:
        yield cluster


@pytest.fixture
def pods(cluster):
    with closing(Pods(cluster.kubeconfig, cluster.kubectl)) as pods:
        yield pods


@pytest.fixture
def namespaces(cluster):
    """For tests whose pods need volumes or a network."""
    if cluster.why_plain:
        pytest.skip(f"this machine allows no user namespaces: {cluster.why_plain}")
