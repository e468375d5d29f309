from contextlib import closing

import pytest

from batchyard.local.cluster import Cluster
from shared.api.volcano.job import JOB
from shared.kube.client import Kube
from tests.e2e.pods import Pods
from tests.support.cli import Cli
from tests.support.namespace import Namespace


@pytest.fixture(scope="package")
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


@pytest.fixture
def ns(cluster):
    namespace = Namespace(Kube.connect(str(cluster.kubeconfig)))
    yield namespace
    namespace.clear(JOB)


@pytest.fixture
def cli(cluster, ns, tmp_path):
    with Cli(tmp_path, "-n", ns.name, BATCHYARD_HOME=cluster.state.path) as cli:
        yield cli
