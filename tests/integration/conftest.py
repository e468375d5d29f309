"""A real API server, garbage collector and Redis. There is no node: tests play the kubelet.

batchyard is installed, and its processes run, under the Helm chart's own service accounts. So a
request that batchyard/install/rbac.py does not allow fails here.
"""

import subprocess

import pytest
import redis

from batchyard.local.control_plane import ControlPlane
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from shared.kube.client import Kube
from tests.support import chart
from tests.support.cli import Cli
from tests.support.deployment import Deployment
from tests.support.namespace import Namespace
from tests.support.ray_stand_in import RayStandIn
from tests.support.team import Team


@pytest.fixture(scope="package")
def plane(tmp_path_factory):
    flags = ["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"]
    with ControlPlane(tmp_path_factory.mktemp("plane"), api_server_flags=flags) as plane:
        plane.accounts = chart.install_without_pods(plane)
        plane.start("kube-controller-manager")
        yield plane


@pytest.fixture(scope="package")
def kube(plane):
    return Kube.connect(str(plane.kubeconfig))


@pytest.fixture
def kubectl(plane, ns):
    def run(*arguments, stdin=None):
        command = [plane.kubectl, "--kubeconfig", plane.kubeconfig, "-n", ns.name, *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True)

    return run


@pytest.fixture
def ns(kube):
    namespace = Namespace(kube)
    yield namespace
    namespace.clear(CRON_JOB, RAY_CRON_JOB, RAY_JOB, RAY_CLUSTER, JOB, POD)


@pytest.fixture
def cli(plane, ns, tmp_path):
    with Cli(tmp_path, "-n", ns.name, KUBECONFIG=plane.kubeconfig) as cli:
        yield cli


@pytest.fixture
def team(ns):
    with Team(ns) as team:
        yield team


@pytest.fixture(scope="package")
def redis_client(plane):
    with redis.Redis.from_url(plane.redis_url, decode_responses=True) as client:
        yield client


@pytest.fixture
def empty_redis(redis_client):
    """For tests that start batchyard's parts themselves, in a module without `running`."""
    redis_client.flushall()
    return redis_client


@pytest.fixture
def deployment(plane, empty_redis, tmp_path):
    """Starts nothing until asked to."""
    with _deployment(plane, tmp_path) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def running(plane, redis_client, tmp_path_factory):
    """A watch process, two workers and beat, for all the tests of a module."""
    redis_client.flushall()
    with _deployment(plane, tmp_path_factory.mktemp("logs")) as deployment:
        for role in ("watch", "worker", "worker", "beat"):
            deployment.start(role)
        yield deployment
    for process in deployment.processes:
        tracebacks = [line for line in process.log.splitlines() if "Traceback" in line]
        assert not tracebacks, process.log_path


@pytest.fixture(scope="module")
def ray(plane, kube):
    """Plays the kubelet for Ray's pods, and their dashboards."""
    with RayStandIn(plane, kube) as stand_in:
        yield stand_in


def _deployment(plane, logs):
    return Deployment(plane.accounts, plane.redis_url, logs, BATCHYARD_LOG_LEVEL="debug")
